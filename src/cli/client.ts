import { setTimeout as sleep } from 'node:timers/promises'
import type { Status } from 'evenkeel'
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
export type Transport = (request: Request) => Promise<Response>

const TRIES = 8
const ANSWER_WITHIN_MS = 90_000

/** Calls the HTTP API. Every call is safe to repeat, so a busy server is simply asked again. */
export class Client {
  readonly #transport: Transport
  readonly #token: string

  constructor(transport: Transport, token: string) {
    this.#transport = transport
    this.#token = token
  }

  async call<Body>(
    path: string,
    {
      query = {},
      json,
      waitSeconds,
    }: { query?: Record<string, string | undefined>; json?: unknown; waitSeconds?: number } = {},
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
    for (let tries = 1; ; tries++) {
      const { status, body, retryAfter } = await this.#transport(request)
      if ((status !== 429 && status !== 503) || tries === TRIES)
        return { status, body: parseAnswer(status, body) as Body }
      await sleep(Math.min(Number(retryAfter) || 1, 30) * 1000)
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
      const stopped = body.alerts.find(({ kind }) => kind === 'partition-stopped')
      if (stopped) throw new CommandError(stopped.message)
      if (body.consumers.some(({ lag, workers }) => lag > 0 && workers === 0)) {
        throw new CommandError(
          'Events are stored and waiting, but no process is applying them. Start "evenkeel serve".',
        )
      }
    }
  }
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
  return async ({ url, ...request }) => {
    try {
      const response = await fetch(base.replace(/\/+$/, '') + url, {
        ...request,
        redirect: 'error',
        signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
      })
      return {
        status: response.status,
        body: await response.text(),
        retryAfter: response.headers.get('retry-after'),
      }
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException
      throw new CommandError(
        `Cannot reach the server at ${base}: ${cause.message || cause.code}. Running the command again is safe.`,
      )
    }
  }
}
