export interface Request {
  method: 'GET' | 'POST'
  url: string
  headers: Record<string, string>
  body?: string
  signal?: AbortSignal
}

export interface Response {
  status: number
  body: string
  retryAfter?: string | null
}

/** Carries a request to a server: over the network, or to one in this process. */
export type Transport = (request: Request, patient?: boolean) => Promise<Response>

export interface CallOptions {
  query?: Record<string, string | undefined>
  /** JSON text, which makes it a POST. */
  body?: string
  waitSeconds?: number
  signal?: AbortSignal
}

const ANSWER_WITHIN_MS = 90_000

/** A call that did not succeed. Its `code` is the server's, or `unreachable`, or `unknown` for an answer that is not Evenkeel's. */
export class ApiError extends Error {
  override readonly name = 'ApiError'
  readonly code: string
  /** Undefined if there was no answer. */
  readonly status: number | undefined
  /** The place of the event that it is about among those sent, from 0. */
  readonly index: number | undefined

  constructor(code: string, message: string, { status, index }: { status?: number; index?: number } = {}) {
    super(message)
    this.code = code
    this.status = status
    this.index = index
  }

  /** Whether the same call may succeed later. */
  get passing(): boolean {
    return this.status === undefined || this.status >= 500 || this.status === 408 || this.status === 429
  }
}

export function toRequest(
  token: string,
  path: string,
  { query = {}, body, waitSeconds, signal }: CallOptions,
): Request {
  const search = new URLSearchParams(
    Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined),
  )
  return {
    method: body === undefined ? 'GET' : 'POST',
    url: `/v1/${path}?${search}`,
    headers: {
      authorization: `Bearer ${token}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(waitSeconds && { prefer: `wait=${waitSeconds}` }),
    },
    body,
    signal,
  }
}

/** The JSON of a success. Throws for any other answer. */
export function readAnswer<Body>({ status, body: text }: Response): Body {
  let body: { code?: string; detail?: string; index?: number } | null
  try {
    body = JSON.parse(text)
  } catch {
    throw new ApiError('unknown', `The server answered ${status} without JSON. Is it an Evenkeel server?`, {
      status,
    })
  }
  if (status < 300) return body as Body
  const { code = 'unknown', detail = `The server answered ${status}.`, index } = body ?? {}
  throw new ApiError(code, detail, { status, index })
}

/** A redirect could take the token elsewhere, so none is followed. */
export function fetchFrom(base: string, { url, ...init }: Request): Promise<globalThis.Response> {
  return fetch(base.replace(/\/+$/, '') + url, { ...init, redirect: 'error' })
}

export function overNetwork(base: string): Transport {
  return async (request, patient) => {
    // Not `AbortSignal.any`, which on Node 20 can lose a timeout to the garbage collector.
    const call = new AbortController()
    const end = () => call.abort(new Error('no answer in time'))
    const timer = patient ? undefined : setTimeout(end, ANSWER_WITHIN_MS)
    request.signal?.addEventListener('abort', end)
    try {
      request.signal?.throwIfAborted()
      const response = await fetchFrom(base, { ...request, signal: call.signal })
      return {
        status: response.status,
        body: await response.text(),
        retryAfter: response.headers.get('retry-after'),
      }
    } catch (error) {
      throw unreachable(base, error)
    } finally {
      clearTimeout(timer)
      request.signal?.removeEventListener('abort', end)
    }
  }
}

export function unreachable(base: string, error: unknown): ApiError {
  const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException
  return new ApiError('unreachable', `Cannot reach the server at ${base}: ${cause.message || cause.code}.`)
}
