import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../engine/errors.js'
import type { EventResult } from '../engine/intake/result.js'
import type { Spool } from './spool.js'
import { ApiError } from './transport.js'

const EVENTS_A_REQUEST = 1000
const LOOK_EVERY_MS = 200
const LONGEST_PAUSE_MS = 30_000
const utf8 = new TextDecoder('utf-8', { fatal: true })

/** Posts a JSON array of events, once. */
export type Post = (body: string, signal?: AbortSignal) => Promise<{ results?: EventResult[] } | null>

export interface SendListeners {
  /** Gets the results of each request that the server has taken. */
  onSent?: (results: EventResult[]) => void
  /** Gets each event that the server would never take, as it is set aside. */
  onSetAside?: (event: string, reason: string) => void
}

export interface KeepSendingOptions extends SendListeners {
  signal?: AbortSignal
  /** Gets each failure that will be tried again. */
  onError?: (error: ApiError) => void
}

export interface SendCounts {
  sent: number
  setAside: number
}

/**
 * Sends a spool's events in order, one request at a time, until it is empty. An event leaves it only when
 * the server has it, or when it has been set aside. Any other failure throws and keeps the rest, as the signal does.
 */
export function flush(
  spool: Spool,
  post: Post,
  { signal, onSent, onSetAside }: SendListeners & { signal?: AbortSignal } = {},
): Promise<SendCounts> {
  return spool.asSender(async () => {
    const counts = { sent: 0, setAside: 0 }
    for (let most = EVENTS_A_REQUEST; ; ) {
      const front = await spool.front(most)
      if (!front) return counts
      signal?.throwIfAborted()
      const { lines, drop } = front
      const outcome = await offer(lines, (body) => post(body, signal))
      if (Array.isArray(outcome)) {
        drop(lines.length)
        counts.sent += lines.length
        most = Math.min(2 * most, EVENTS_A_REQUEST)
        onSent?.(outcome)
      } else if (lines.length > 1) {
        // Those before it go first. It is then tried alone, so many bad events cost no more than many requests.
        most = Math.max(1, outcome.index ?? lines.length >> 1)
      } else {
        const line = lines[0] as Buffer
        spool.setAside(line, outcome.reason)
        drop(1)
        counts.setAside++
        onSetAside?.(String(line), outcome.reason)
      }
    }
  }, signal)
}

/** Flushes whenever there is something to send, through any outage, until the signal aborts. */
export async function keepSending(spool: Spool, post: Post, options: KeepSendingOptions = {}): Promise<void> {
  const { signal, onError } = options
  for (let failures = 0; !signal?.aborted; ) {
    try {
      await flush(spool, post, options)
      failures = 0
    } catch (error) {
      if (signal?.aborted) return
      if (!(error instanceof ApiError) || error.status === 401 || error.code === 'forbidden') throw error
      failures++
      onError?.(error)
    }
    await (failures > 0 ? backOff(failures, signal) : pause(LOOK_EVERY_MS, signal))
  }
}

/** At random, so that a chain's branches do not all come back in the same moment. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  return pause(Math.min(500 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2), signal)
}

function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {})
}

/** The events' results, or why one of them can never be taken. */
async function offer(
  lines: readonly Buffer[],
  post: Post,
): Promise<EventResult[] | { index?: number; reason: string }> {
  const events: string[] = []
  for (const [index, line] of lines.entries()) {
    try {
      const event = utf8.decode(line).trim()
      JSON.parse(event)
      events.push(event)
    } catch (error) {
      return { index, reason: `It is not JSON in UTF-8: ${messageOf(error)}` }
    }
  }
  try {
    const results = (await post(`[${events.join()}]`))?.results
    // A captive portal or a wrong URL can say 200 too.
    if (Array.isArray(results) && results.length === lines.length) return results
    throw new ApiError('unknown', 'The answer has no result for each event. Is it an Evenkeel server?')
  } catch (error) {
    // A proxy may have a lower limit on a body than the server, and names no event.
    if (!(error instanceof ApiError) || (error.index === undefined && error.status !== 413)) throw error
    return {
      index: error.index,
      reason: error.message.replace(/^Event \d+/, 'Event').replace(/ Nothing was stored\.$/, ''),
    }
  }
}
