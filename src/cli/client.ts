import { setTimeout as sleep } from 'node:timers/promises'
import type { Status } from 'evenkeel'
import type { Page } from 'evenkeel/server'
import { ApiError, type CallOptions, readAnswer, type Transport, toRequest } from '../client/transport.js'
import { CommandError } from './failure.js'

const TRIES = 8
const BLIND_WAIT_MINUTES = 5

interface Options extends Omit<CallOptions, 'body'> {
  json?: unknown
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
    { json, once, patient, ...options }: Options = {},
  ): Promise<{ status: number; body: Body }> {
    const request = toRequest(this.#token, path, { ...options, body: JSON.stringify(json) })
    const lookFirst = `See "${once}" for what was done, before you run this again.`
    for (let tries = 1; ; tries++) {
      const { status, body, retryAfter } = await this.#transport(request, patient).catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error
        throw new CommandError(`${error.message} ${once ? lookFirst : 'Running the command again is safe.'}`)
      })
      if (once && status === 503) throw new CommandError(`The store is unavailable. ${lookFirst}`)
      if ((status !== 429 && status !== 503) || tries === TRIES)
        return { status, body: readAnswer<Body>({ status, body }) }
      await sleep(Math.min(Number(retryAfter) || 1, 30) * 1000)
    }
  }

  /** For a caller that does its own trying again. */
  async callOnce<Body>(path: string, options: CallOptions): Promise<Body> {
    return readAnswer(await this.#transport(toRequest(this.#token, path, options)))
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
  catchUp(): Promise<void> {
    return this.#watchStatus().catch((error: unknown) => {
      if (error instanceof ApiError && error.code === 'forbidden') return this.#waitBlindly()
      throw error
    })
  }

  /** A branch's key is not told why events wait. */
  async #waitBlindly(): Promise<void> {
    for (let waits = 0; waits < BLIND_WAIT_MINUTES * 2; waits++)
      if ((await this.call<{ caughtUp: boolean }>('caught-up', { waitSeconds: 30 })).body.caughtUp) return
    throw new CommandError(
      `The server has had events waiting for ${BLIND_WAIT_MINUTES} minutes. Tell its operator. Running the command again is safe.`,
    )
  }

  async #watchStatus(): Promise<void> {
    for (;;) {
      const { status, body } = await this.call<Status>('status', { waitSeconds: 5 })
      if (status === 200) return
      const stuck = body.alerts.find(({ kind }) => kind === 'lost-records' || kind === 'stalled')
      if (stuck)
        throw new CommandError(
          `Events are stored and waiting, but ${stuck.consumer} is held up. ${stuck.message}`,
        )
      const held = body.alerts.find(({ kind }) => kind === 'effects-held')
      if (held && body.log === 'kafka' && body.lag > 0 && body.consumers.every(({ lag }) => lag === 0))
        throw new CommandError(`Events are waiting to be published. ${held.message}`)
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
