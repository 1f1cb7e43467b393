import type { Call } from '../call.js'
import type { Consumer } from '../consumer/consumer.js'
import { findConsumer, type Registered, streamOf } from '../consumer/registration.js'
import { ONE_MOMENT } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Progress, WaitOptions } from '../intake/progress.js'
import { checkChoice } from '../options.js'
import type { Signature } from '../signature.js'
import type { Action } from './actions.js'
import { type BulkResult, recoverMany } from './bulk.js'
import { type Decision, listDecisions } from './decisions.js'
import { describeQueues, findQueues, type ParkedKey } from './listing.js'
import { PARKING_REASONS, type ParkingReason } from './queue.js'
import { recover } from './recovery.js'
import { checkRequest, chooseOne, type ManyKeys, namesOf, type OneKey } from './selection.js'
import { readTimeline, type Timeline } from './timeline.js'

export interface ParkedQuery {
  consumer?: Consumer | string
  reason?: ParkingReason
  /** The last item of the page before. */
  after?: Pick<ParkedKey, 'consumer' | 'key' | 'stream'>
  /** Default 100. */
  limit?: number
}

/** An engine's parked keys, and what an operator can do about them. It is `engine.parked`. */
export class Parking {
  readonly #store: Store
  readonly #consumers: readonly Registered[]
  readonly #progress: Progress
  readonly #call: Call

  constructor(store: Store, consumers: readonly Registered[], progress: Progress, call: Call) {
    this.#store = store
    this.#consumers = consumers
    this.#progress = progress
    this.#call = call
  }

  /** A page of the parked keys, by consumer and key. */
  list({ consumer, reason, after, limit = 100 }: ParkedQuery = {}): Promise<ParkedKey[]> {
    return this.#call(async () => {
      const ids = this.#some(consumer).map(({ id }) => id)
      if (reason) checkChoice('reason', reason, PARKING_REASONS)
      const filter = {
        reasons: reason ? [reason] : PARKING_REASONS,
        after: after && { ...after, consumerId: findConsumer(this.#consumers, after.consumer).id },
        limit,
      }
      return this.#store.transaction(
        async (sql) => describeQueues(sql, await findQueues(sql, ids, filter)),
        ONE_MOMENT,
      )
    })
  }

  /** A key's versions applied, waiting and missing, in each stream where it is parked or has an order. */
  show(consumer: Consumer | string, key: string): Promise<Timeline[]> {
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        const registered = findConsumer(this.#consumers, consumer)
        const timelines: (Timeline | undefined)[] = []
        for (const queue of namesOf(registered, [key])) {
          const versioned = streamOf(registered, queue.stream)?.ordering === 'version'
          timelines.push(await readTimeline(sql, queue, versioned))
        }
        return timelines.filter((timeline) => timeline !== undefined)
      }, ONE_MOMENT),
    )
  }

  /**
   * Takes an action on one key, and throws if the key is not parked for a reason that it is for.
   * With `waitMs` it waits for the key's turn, so that `parked` says whether it is stuck again.
   */
  decide(
    action: Action,
    request: OneKey & Signature & WaitOptions,
  ): Promise<{ decisions: Decision[]; parked: ParkedKey[] }> {
    return this.#call(async () => {
      checkRequest(action, request)
      const registered = findConsumer(this.#consumers, request.consumer)
      const names = namesOf(registered, [request.key], request.stream)
      const decisions = await recover(this.#store, registered, {
        ...request,
        action,
        names,
        choose: chooseOne(action, request),
      })

      const look = () => this.#store.transaction((sql) => describeQueues(sql, names))
      await this.#progress.until(
        async () => (await look()).every(({ reason }) => reason !== 'throttled'),
        request,
      )
      return { decisions, parked: await look() }
    })
  }

  /** Takes an action once on each of many keys, and passes over those that it is not for. */
  decideMany(action: Action, request: ManyKeys & Signature): Promise<BulkResult> {
    return this.#call(async () => {
      checkRequest(action, request)
      return recoverMany(this.#store, findConsumer(this.#consumers, request.consumer), action, request)
    })
  }

  /** A page of the record of decisions, newest first. */
  decisions(
    query: { consumer?: Consumer | string; key?: string; before?: number; limit?: number } = {},
  ): Promise<Decision[]> {
    return this.#call(async () => {
      const { key, before, limit = 100 } = query
      const consumers = this.#some(query.consumer)
      const keys =
        key === undefined ? undefined : consumers.flatMap((one) => namesOf(one, [key])).map(({ key }) => key)
      const ids = consumers.map(({ id }) => id)
      return this.#store.transaction((sql) => listDecisions(sql, ids, { keys, before, limit }))
    })
  }

  #some(consumer: Consumer | string | undefined): readonly Registered[] {
    return consumer === undefined ? this.#consumers : [findConsumer(this.#consumers, consumer)]
  }
}
