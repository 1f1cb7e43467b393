import { keepToken, readToken } from './session'

const READ_WITHIN_MS = 10_000
const NO_ANSWER = 'The server does not answer.'

export type Query = Record<string, string | number | boolean | null | undefined>

/** A refusal by the server, or with status 0 no answer from it. */
export class ApiError extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }

  /** The server, or its store, is out of reach for now. */
  get isOutage(): boolean {
    return this.status === 0 || this.status === 503
  }
}

export function toSearch(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '' && value !== false)
  return given.length > 0
    ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`
    : ''
}

export function pathOf(...steps: string[]): string {
  return steps.map(encodeURIComponent).join('/')
}

export function get<Body>(path: string, query: Query = {}, token = readToken()): Promise<Body> {
  const init = { signal: AbortSignal.timeout(READ_WITHIN_MS) }
  return call(`v1/${path}${toSearch(query)}`, token, init, NO_ANSWER)
}

interface Sending {
  query?: Query
  waitSeconds?: number
  token?: string | null
}

/** A `Blob` is sent as it is, and anything else as JSON. */
export function post<Body>(path: string, body: unknown, sending: Sending = {}): Promise<Body> {
  const { query = {}, waitSeconds, token = readToken() } = sending
  const headers = {
    ...(!(body instanceof Blob) && { 'content-type': 'application/json' }),
    ...(waitSeconds && { prefer: `wait=${waitSeconds}` }),
  }
  return call(
    `v1/${path}${toSearch(query)}`,
    token,
    { method: 'POST', headers, body: body instanceof Blob ? body : JSON.stringify(body) },
    'The server did not answer, so this may or may not have been done. Look before you do it again.',
  )
}

export async function redeem(code: string): Promise<string> {
  const init = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ code }),
    signal: AbortSignal.timeout(READ_WITHIN_MS),
  }
  return (await call<{ token: string }>('sign-in', null, init, NO_ANSWER)).token
}

async function call<Body>(
  url: string,
  token: string | null,
  init: RequestInit,
  silence: string,
): Promise<Body> {
  const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) }
  const response = await fetch(url, { ...init, headers, cache: 'no-store' }).catch(() => undefined)
  const body = await response?.json().catch(() => undefined)
  if (response?.ok && body !== undefined) return body
  const { status = 0 } = response ?? {}
  if (body?.detail === undefined) {
    // Such an answer is a proxy's. Unless it is a refusal, it says nothing of what the server did.
    const refused = status >= 400 && status < 500
    throw refused ? new ApiError(status, `A proxy refused this, with ${status}.`) : new ApiError(0, silence)
  }
  if (status === 401 && token !== null && token === readToken()) keepToken(null, 'turned-away')
  throw new ApiError(status, body.detail)
}

/** Throws unless the thing that a confirmation was about is still as it was shown, in each of these members. */
export function assertUnchanged<Thing>(
  now: Thing | undefined,
  shown: Thing,
  ...members: (keyof Thing)[]
): void {
  if (now && members.every((member) => now[member] === shown[member])) return
  throw new Error('This has changed since it was shown. Nothing was done. Go back, and look again.')
}
