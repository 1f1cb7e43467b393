import { setTimeout as sleep } from 'node:timers/promises'
import type { Status } from 'evenkeel'
import type { Page } from 'evenkeel/server'
import { CommandError } from './failure.js'

export interface Request {
  method: 'GET' | 'POST'
  url: string
  headers: Record<string, string>
  body?: string
}

export interface Response {
  status: number
  body: string
  retryAfter?: string | null
}

/** Carries a request to a server: over the network, or to one in this process. */
export type Transport = (request: Request, patient?: boolean) => Promise<Response>

const TRIES = 8
const ANSWER_WITHIN_MS = 90_000

class Unreachable extends Error {}

interface CallOptions {
  query?: Record<string, string | undefined>
  json?: unknown
  waitSeconds?: number
  /** For a call that is not safe to repeat, as a discard is not: the command that shows whether it was carried out. */
  once?: string
  /** For a call that reads the whole store, and may take minutes. */
  patient?: boolean
}

/** Calls the HTTP API. A busy server is asked again, unless the call may have been carried out and must not be twice. */
export class Client {
  readonly #transport: Transport
  readonly #token: string

  constructor(transport: Transport, token: string) {
    this.#transport = transport
    this.#token = token
  }

  async call<Body>(
    path: string,
    { query = {}, json, waitSeconds, once, patient }: CallOptions = {},
  ): Promise<{ status: number; body: Body }> {
    const search = new URLSearchParams(
      Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined),
    )
    const request: Request = {
      method: json === undefined ? 'GET' : 'POST',
      url: `/v1/${path}?${search}`,
      headers: {
        authorization: `Bearer ${this.#token}`,
        ...(json !== undefined && { 'content-type': 'application/json' }),
        ...(waitSeconds && { prefer: `wait=${waitSeconds}` }),
      },
      body: JSON.stringify(json),
    }
    const lookFirst = `See "${once}" for what was done, before you run this again.`
    for (let tries = 1; ; tries++) {
      const { status, body, retryAfter } = await this.#transport(request, patient).catch((error: unknown) => {
        if (!(error instanceof Unreachable)) throw error
        throw new CommandError(`${error.message} ${once ? lookFirst : 'Running the command again is safe.'}`)
      })
      if (once && status === 503) throw new CommandError(`The store is unavailable. ${lookFirst}`)
      if ((status !== 429 && status !== 503) || tries === TRIES)
        return { status, body: parseAnswer(status, body) as Body }
      await sleep(Math.min(Number(retryAfter) || 1, 30) * 1000)
    }
  }

  /** Every page of a list. */
  async *pages<Item>(path: string, query: CallOptions['query']): AsyncGenerator<Page<Item>> {
    for (let after: string | undefined; ; ) {
      const { body } = await this.call<Page<Item>>(path, { query: { ...query, limit: '1000', after } })
      yield body
      if (body.next === null) return
      after = body.next
    }
  }

  async status(): Promise<Status> {
    return (await this.call<Status>('status')).body
  }

  /** Waits until all that was acknowledged so far is settled. Throws if nothing is going to settle it. */
  async catchUp(): Promise<void> {
    for (;;) {
      const { status, body } = await this.call<Status>('status', { waitSeconds: 5 })
      if (status === 200) return
      const stuck = body.alerts.find(({ kind }) => kind === 'lost-records' || kind === 'stalled')
      if (stuck)
        throw new CommandError(
          `Events are stored and waiting, but ${stuck.consumer} is held up. ${stuck.message}`,
        )
      const idle = body.consumers.filter(({ workers }) => workers === 0)
      if (idle.some(({ lag }) => lag > 0) || (body.lag > 0 && idle.length === body.consumers.length)) {
        throw new CommandError(
          'Events are stored and waiting, but no process is applying them. Start "evenkeel serve".',
        )
      }
    }
  }
}

export function pathOf(...steps: string[]): string {
  if (!steps.some((step) => /^\.{0,2}$/.test(step))) return steps.map(encodeURIComponent).join('/')
  const hint = steps[0] === 'parked' ? ' To decide about such a key, add --reason.' : ''
  throw new CommandError(`A name that is empty, "." or ".." cannot be part of a URL.${hint}`)
}

/** An answer of the API that is not a success. */
export class ApiError extends CommandError {
  readonly code: string

  constructor(code: string, message: string) {
    super(message)
    this.code = code
  }
}

function parseAnswer(status: number, text: string): unknown {
  let body: { code?: string; detail?: string } | null
  try {
    body = JSON.parse(text)
  } catch {
    throw new CommandError(`The server answered ${status} without JSON. Is it an Evenkeel server?`)
  }
  if (status < 300) return body
  const hint = status === 401 ? " Set EVENKEEL_TOKEN to the server's admin token." : ''
  throw new ApiError(body?.code ?? 'unknown', `${body?.detail ?? `The server answered ${status}.`}${hint}`)
}

export function overNetwork(base: string): Transport {
  return async ({ url, ...request }, patient) => {
    try {
      const response = await fetch(base.replace(/\/+$/, '') + url, {
        ...request,
        redirect: 'error',
        signal: patient ? null : AbortSignal.timeout(ANSWER_WITHIN_MS),
      })
      return {
        status: response.status,
        body: await response.text(),
        retryAfter: response.headers.get('retry-after'),
      }
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException
      throw new Unreachable(`Cannot reach the server at ${base}: ${cause.message || cause.code}.`)
    }
  }
}
