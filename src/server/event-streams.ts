// Server-sent events: bounded in number and in memory, and ended with their key or with the server.

import type { ServerResponse } from 'node:http'
import type { FastifyReply, FastifyRequest } from 'fastify'
import type { Api } from './api.js'
import type { Identify } from './auth.js'
import { Problem } from './problem.js'

const MOST_STREAMS = 10_000
/** So that one scope cannot take them all. */
const MOST_FOR_A_SCOPE = 100
const DRAIN_WITHIN_MS = 10_000
const CHECK_KEYS_EVERY_MS = 2000

/** One without `data` only moves the reader's last id on, and keeps the connection alive. */
export interface StreamEvent {
  /** Without a line break. */
  id: string
  /** Sent as JSON. */
  data?: unknown
}

export interface EventStream {
  /** Aborts when the stream has ended, whichever side ended it. */
  readonly signal: AbortSignal
  /** Resolves once there is room for more. A reader that makes none within 10 s is dropped. */
  send(events: readonly StreamEvent[]): Promise<void>
  end(): void
}

declare module 'fastify' {
  interface FastifyReply {
    /** Answers with server-sent events. The handler should then return, and leave the sending to go on. */
    eventStream(): EventStream
  }
}

export function offerEventStreams(api: Api, identify: Identify): void {
  const open = new Map<EventStream, FastifyRequest>()
  const perScope = new Map<string | undefined, number>()
  let closing = false

  api.decorateReply('eventStream', function (this: FastifyReply): EventStream {
    const { scope } = this.request.caller
    const count = (change: number) => perScope.set(scope, (perScope.get(scope) ?? 0) + change)
    if (open.size >= MOST_STREAMS) throw tooMany('10,000 a process')
    if (scope !== undefined && perScope.get(scope) === MOST_FOR_A_SCOPE) throw tooMany('100 for such keys')

    const stream = startStream(this.hijack().raw)
    open.set(stream, this.request)
    count(1)
    stream.signal.addEventListener('abort', () => {
      open.delete(stream)
      count(-1)
    })
    // The reader may have left, or the server begun to close, while the handler was at work.
    if (closing || this.raw.destroyed) stream.end()
    return stream
  })

  // A key that cannot be checked is not trusted either. Its reader comes back, and misses nothing.
  async function checkKeys(): Promise<void> {
    await Promise.all([...open].map(([stream, request]) => identify(request).catch(() => stream.end())))
    if (!closing) timer.refresh()
  }
  const timer = setTimeout(checkKeys, CHECK_KEYS_EVERY_MS).unref()

  api.addHook('preClose', async () => {
    closing = true
    clearTimeout(timer)
    for (const stream of open.keys()) stream.end()
  })
}

function tooMany(limit: string): Problem {
  return new Problem(429, 'overloaded', `Open streams are at the limit of ${limit}. Try again shortly.`)
}

function startStream(response: ServerResponse): EventStream {
  const ended = new AbortController()
  const { signal } = ended
  function end(): void {
    ended.abort()
    // What a slow reader has not taken would otherwise stay in memory until it does.
    if (response.writableLength > 0) response.destroy()
    else response.end()
  }

  response.on('close', () => ended.abort())
  // The body ends with the connection, so framing each event as a chunk would only cost time.
  response.removeHeader('transfer-encoding')
  response.writeHead(200, {
    'content-type': 'text/event-stream; charset=utf-8',
    'cache-control': 'no-store',
    // Or nginx would hold events back.
    'x-accel-buffering': 'no',
    connection: 'close',
  })
  response.flushHeaders()
  return {
    signal,
    end,
    async send(events) {
      if (signal.aborted || response.write(events.map(format).join(''))) return
      await new Promise<void>((resolve) => {
        const timer = setTimeout(end, DRAIN_WITHIN_MS)
        const done = () => {
          clearTimeout(timer)
          response.off('drain', done)
          signal.removeEventListener('abort', done)
          resolve()
        }
        response.on('drain', done)
        signal.addEventListener('abort', done)
      })
    },
  }
}

function format({ id, data }: StreamEvent): string {
  return data === undefined ? `: still here\nid: ${id}\n\n` : `id: ${id}\ndata: ${JSON.stringify(data)}\n\n`
}
