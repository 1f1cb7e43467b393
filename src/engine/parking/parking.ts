import type { Consumer } from '../consumer/consumer.js'
import { findConsumer, type Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import { quote } from '../event/text.js'
import type { Progress, WaitOptions } from '../intake/progress.js'
import type { Action } from './actions.js'
import { type Decision, listDecisions, type Signature } from './decisions.js'
import { describeQueues, findQueues, type ParkedKey, type QueueId } from './listing.js'
import { PARKING_REASONS, type ParkingReason } from './queue.js'
import { KEYS_AT_ONCE, recover } from './recovery.js'
import { checkRequest, chooseOne, type ManyKeys, namesOf, type OneKey, reasonsOf } from './selection.js'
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
  readonly #call: <T>(work: () => Promise<T>) => Promise<T>

  constructor(
    store: Store,
    consumers: readonly Registered[],
    progress: Progress,
    call: <T>(work: () => Promise<T>) => Promise<T>,
  ) {
    this.#store = store
    this.#consumers = consumers
    this.#progress = progress
    this.#call = call
  }

  /** A page of the parked keys, by consumer and key. */
  list({ consumer, reason, after, limit = 100 }: ParkedQuery = {}): Promise<ParkedKey[]> {
    return this.#call(async () => {
      const ids = this.#some(consumer).map(({ id }) => id)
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

  /** Where a key stands in each stream in which it is parked or has an order: its versions applied, waiting and missing. */
  show(consumer: Consumer | string, key: string): Promise<Timeline[]> {
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        const timelines: (Timeline | undefined)[] = []
        for (const queue of namesOf(findConsumer(this.#consumers, consumer), [key]))
          timelines.push(await readTimeline(sql, queue))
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

  /**
   * Takes an action once on each of many keys, 500 in a transaction. Returns how many decisions it
   * recorded, and those of the named keys that were not parked for a reason that it is for.
   */
  decideMany(
    action: Action,
    request: ManyKeys & Signature,
  ): Promise<{ decided: number; untouched: string[] }> {
    return this.#call(async () => {
      checkRequest(action, request)
      const { keys, all, stream } = request
      if (!keys === !all)
        throw new EvenkeelError('invalid-option', `Give either keys or all, to ${quote(action)} many keys.`)
      const registered = findConsumer(this.#consumers, request.consumer)
      const reasons = reasonsOf(action, request)
      const named = keys?.map((key) => ({ key, names: namesOf(registered, [key], stream) }))
      const choose = (fitting: ParkedKey[]) =>
        fitting.filter((queue) => reasons.includes(queue.reason) && (stream ?? queue.stream) === queue.stream)

      let decided = 0
      const touched = new Set<string>()
      for await (const names of named
        ? inParts(namesOf(registered, keys ?? [], stream))
        : this.#pages(registered, reasons)) {
        const decisions = await recover(this.#store, registered, { ...request, action, names, choose })
        decided += decisions.length
        if (named) for (const { key } of decisions) touched.add(key)
      }
      const untouched = named?.filter(({ names }) => !names.some(({ key }) => touched.has(key))) ?? []
      return { decided, untouched: untouched.map(({ key }) => key) }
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

  /** In the order of keys, so that one that is parked again at once is not met twice. */
  async *#pages({ id }: Registered, reasons: readonly ParkingReason[]): AsyncGenerator<QueueId[]> {
    for (let after: QueueId | undefined; ; ) {
      const page = await this.#store.transaction((sql) =>
        findQueues(sql, [id], { reasons, after, limit: KEYS_AT_ONCE }),
      )
      if (page.length === 0) return
      yield page
      after = page.at(-1)
    }
  }
}

const ONE_MOMENT = { readOnly: true, snapshot: true }

function* inParts<T>(items: readonly T[]): Generator<T[]> {
  for (let at = 0; at < items.length; at += KEYS_AT_ONCE) yield items.slice(at, at + KEYS_AT_ONCE)
}
