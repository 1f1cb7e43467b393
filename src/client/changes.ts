import { createParser, type EventSourceMessage } from 'eventsource-parser'
import type { StockLevel } from '../retail/stock/levels.js'
import { backOff } from './sender.js'
import { ApiError, fetchFrom, type Request, readAnswer, unreachable } from './transport.js'

/** The server says something every 15 s. */
const SILENT_AFTER_MS = 45_000

export interface Change {
  level: StockLevel
  /** Store it with the level, and pass it as `after` to go on from here. */
  id: string
}

export interface ChangesOptions {
  /** The `id` of the last change that was dealt with. Without one, every level comes first. */
  after?: string
  signal?: AbortSignal
  /** Gets each failure that will be tried again. */
  onError?: (error: ApiError) => void
}

/** Reads a feed, and opens it again whenever it ends or falls silent. */
export async function* readChanges(
  base: string,
  request: Request,
  { after, signal, onError }: ChangesOptions,
): AsyncGenerator<Change> {
  let last = after?.trim() || '0'
  for (let failures = 0; !signal?.aborted; await backOff(failures++, signal)) {
    const connection = new AbortController()
    const close = () => connection.abort()
    signal?.addEventListener('abort', close)
    const silence = setTimeout(close, SILENT_AFTER_MS)
    try {
      const headers = { ...request.headers, 'last-event-id': last }
      const response = await fetchFrom(base, { ...request, headers, signal: connection.signal })
      if (!response.ok) readAnswer({ status: response.status, body: await response.text() })

      const events: Pick<EventSourceMessage, 'id' | 'data'>[] = []
      const parser = createParser({ onEvent: (event) => events.push(event) })
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        failures = 0
        silence.refresh()
        parser.feed(text)
        for (const { id = last, data } of events.splice(0)) {
          last = id
          yield { id, level: JSON.parse(data) }
        }
      }
    } catch (error) {
      if (error instanceof ApiError && !error.passing) throw error
      if (!signal?.aborted) onError?.(error instanceof ApiError ? error : unreachable(base, error))
    } finally {
      clearTimeout(silence)
      signal?.removeEventListener('abort', close)
      close()
    }
  }
}
