// A browser never keeps the admin token. It trades that, or a link's code, for a session that runs out.

import { createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto'

export const SESSION_HOURS = 12
/** A link is printed, and so may end up in a log. There it must soon be worth nothing. */
export const LINK_MINUTES = 15
const MOST_LINKS = 100

export class Sessions {
  readonly #secret: string
  /** When each link's code runs out, by its hash. */
  readonly #links = new Map<string, number>()

  /** A session is only a signed time, so it holds in every process that has this secret, and ends when that changes. */
  constructor(secret: string) {
    this.#secret = secret
  }

  begin(nowMs: number): string {
    return this.#tokenUntil(nowMs + SESSION_HOURS * 3600_000)
  }

  holds(token: string, nowMs: number): boolean {
    const untilMs = Number(/^session\.(\d{1,15})\./.exec(token)?.[1])
    return untilMs > nowMs && timingSafeEqual(digest(token), digest(this.#tokenUntil(untilMs)))
  }

  /** The code of a link that signs in once, at this process. */
  invite(nowMs: number): string {
    const code = randomBytes(24).toString('base64url')
    const [oldest] = this.#links.keys()
    if (this.#links.size === MOST_LINKS) this.#links.delete(oldest as string)
    this.#links.set(hash('sha256', code), nowMs + LINK_MINUTES * 60_000)
    return code
  }

  /** Uses up a link's code, and says whether it was good. */
  redeem(code: string, nowMs: number): boolean {
    const name = hash('sha256', code)
    const untilMs = this.#links.get(name) ?? 0
    this.#links.delete(name)
    return untilMs > nowMs
  }

  #tokenUntil(untilMs: number): string {
    const claim = `session.${untilMs}`
    return `${claim}.${createHmac('sha256', this.#secret).update(claim).digest('base64url')}`
  }
}

/** Of equal length whatever the token, as a constant-time comparison needs. */
export function digest(token: string): Buffer {
  return hash('sha256', token, 'buffer')
}
