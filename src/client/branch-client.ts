import { randomUUID } from 'node:crypto'
import type { z } from 'zod'
import { messageOf } from '../engine/errors.js'
import { toJson } from '../engine/event/cloud-event.js'
import type { EventResult } from '../engine/intake/result.js'
import { checkOptions, invalidOption } from '../engine/options.js'
import { parseHttpUrl } from '../engine/urls.js'
import { sourceOfBranch } from '../retail/branches/source.js'
import { normalizeCode } from '../retail/code.js'
import type { orders } from '../retail/orders/stream.js'
import type { OrderView } from '../retail/orders/views.js'
import type { StockLevel } from '../retail/stock/levels.js'
import type { stock } from '../retail/stock/stream.js'
import type { Page } from '../server/paging.js'
import { type Change, type ChangesOptions, readChanges } from './changes.js'
import {
  flush,
  type KeepSendingOptions,
  keepSending,
  type Post,
  type SendCounts,
  type SendListeners,
} from './sender.js'
import { Spool } from './spool.js'
import { ApiError, type CallOptions, overNetwork, readAnswer, toRequest } from './transport.js'

type Schemas = (typeof stock)['events'] & (typeof orders)['events']
type Internal = 'StockReservationExpired' | `OrderLine${string}`

/** An event of a branch. Its `source` and `data.branch` are the client's. */
export type BranchEvent = {
  [Type in Exclude<keyof Schemas, Internal>]: {
    type: Type
    /** The SKU, or the order's id. */
    subject: string
    data: Omit<z.input<Schemas[Type]>, 'branch'>
    id?: string
    time?: string | Date
  } & (Type extends `Order${string}` ? { aggregateversion: number | string } : unknown)
}[Exclude<keyof Schemas, Internal>]

export interface BranchClientOptions {
  url: string
  /** The branch's key. */
  token: string
  branch: string
  /** The directory in which recorded events wait. Default `evenkeel-spool`. */
  spool?: string
}

export interface AskOptions extends SendListeners {
  /** How long to wait for the outcome. Default 10. Sending the spool first may take as long again. */
  waitSeconds?: number
}

/** What a call may take beyond the server's own wait. */
const MARGIN_SECONDS = 2
const NAMES_ITS_BRANCH = /^(?!StockTransfer)Stock|^OrderCreated$/

/** A branch's side of the stock service. */
export class BranchClient {
  readonly #options: BranchClientOptions
  readonly #spool: Spool

  constructor(options: BranchClientOptions) {
    const invalid = (problem: string) => invalidOption(`BranchClient ${problem}.`)
    checkOptions(options, ['url', 'token', 'branch', 'spool'], invalid)
    if (!parseHttpUrl(options.url)) throw invalid('needs a url like http://127.0.0.1:8080')
    if (!options.token || !options.branch) throw invalid('needs a token and a branch')
    try {
      // It is part of `source`, so another spelling would make an event that is recorded again a new one.
      this.#options = { ...options, branch: normalizeCode(options.branch) }
    } catch (error) {
      throw invalid(`has a branch that ${messageOf(error)}`)
    }
    this.#spool = new Spool(options.spool ?? 'evenkeel-spool')
  }

  /**
   * Writes events to the spool, and resolves with their ids once they are on disk. It needs no network.
   * An event without an `id` gets a random one and, unless it has a `time`, the time now.
   */
  async record(...events: BranchEvent[]): Promise<string[]> {
    const stamped = events.map(({ id, time, ...event }) =>
      // With an id it may be recorded twice, and another time would make that a conflict.
      id === undefined ? { ...event, id: randomUUID(), time: time ?? new Date() } : { ...event, id, time },
    )
    const undated = stamped.find(({ type, time }) => !time && /^Stock(MovementRecorded|Counted)$/.test(type))
    if (undated) throw invalidOption(`A ${undated.type} with an id of your own needs its time too.`)
    await this.#spool.append(stamped.map((event) => this.#toJson(event)))
    return stamped.map(({ id }) => id)
  }

  /** Sends what the spool holds, in order. If it throws, what was not sent is still there. */
  flush(listeners?: SendListeners): Promise<SendCounts> {
    return flush(this.#spool, this.#post, listeners)
  }

  /** Goes on sending whatever any process records, until the signal aborts. It throws if the key is turned away. */
  keepSending(options?: KeepSendingOptions): Promise<void> {
    return keepSending(this.#spool, this.#post, options)
  }

  /**
   * Sends the spool and then this event, and waits for its outcome. It is never spooled, since a late yes
   * is no use. If this throws, or the result is `queued`, ask again with the same `id`.
   */
  async ask(
    event: BranchEvent & { id: string },
    { waitSeconds = 10, ...listeners }: AskOptions = {},
  ): Promise<EventResult> {
    const inTime = () => AbortSignal.timeout(Math.ceil(waitSeconds + MARGIN_SECONDS) * 1000)
    const signal = inTime()
    await flush(this.#spool, this.#post, { ...listeners, signal }).catch((error: unknown) => {
      throw signal.aborted
        ? new ApiError('unreachable', 'The spool, which goes first, was not sent in time.')
        : error
    })
    const asking = { body: this.#toJson(event), waitSeconds, signal: inTime() }
    return (await this.#call<{ results: [EventResult] }>('events', asking)).results[0]
  }

  /** The branch's levels, by SKU. */
  async *levels(query: { sku?: string; asOf?: string; zone?: string } = {}): AsyncGenerator<StockLevel> {
    const { branch } = this.#options
    for (let after: string | null | undefined; after !== null; ) {
      const page: Page<StockLevel> = await this.#call('stock', {
        query: { ...query, branch, after, limit: '1000' },
      })
      yield* page.items
      after = page.next
    }
  }

  order(id: string): Promise<OrderView> {
    return this.#call(`orders/${encodeURIComponent(id)}`)
  }

  /** The branch's levels as they change, through any outage, until the signal aborts. */
  changes(options: ChangesOptions = {}): AsyncGenerator<Change> {
    const { url, token, branch } = this.#options
    return readChanges(url, toRequest(token, 'changes', { query: { branch } }), options)
  }

  readonly #post: Post = (body, signal) => this.#call('events', { body, signal })

  async #call<Body>(path: string, options: CallOptions = {}): Promise<Body> {
    const { url, token } = this.#options
    return readAnswer(await overNetwork(url)(toRequest(token, path, options)))
  }

  #toJson({ data, ...event }: Omit<BranchEvent, 'data'> & { data: object }): string {
    const { branch } = this.#options
    const whole = NAMES_ITS_BRANCH.test(event.type) ? { branch, ...data } : data
    return toJson({ source: sourceOfBranch(branch), ...event, data: whole })
  }
}
