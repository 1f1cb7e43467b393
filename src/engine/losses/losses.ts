import type { Call } from '../call.js'
import type { Consumer } from '../consumer/consumer.js'
import { findConsumer, type Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import type { Signature } from '../signature.js'
import { checkSignature } from '../signature.js'
import { acceptLosses, type Loss, listLosses } from './records.js'

/** What Kafka lost before an engine's consumers had read it. It is `engine.losses`. */
export class Losses {
  readonly #store: Store
  readonly #consumers: readonly Registered[]
  readonly #call: Call

  constructor(store: Store, consumers: readonly Registered[], call: Call) {
    this.#store = store
    this.#consumers = consumers
    this.#call = call
  }

  /** A page of the losses, newest first. */
  list({ before, limit = 100 }: { before?: number; limit?: number } = {}): Promise<Loss[]> {
    const ids = this.#consumers.map(({ id }) => id)
    return this.#call(() => this.#store.transaction((sql) => listLosses(sql, ids, { before, limit })))
  }

  /** Lets a consumer go on without the records that it waits for, and returns those losses. Throws if there are none. */
  accept(consumer: Consumer | string, signature: Signature): Promise<Loss[]> {
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        checkSignature(signature)
        const { id, name } = findConsumer(this.#consumers, consumer)
        const numbers = await acceptLosses(sql, id, signature)
        if (numbers.length === 0) throw new EvenkeelError('no-loss', `Consumer ${name} waits at no loss.`)
        return listLosses(sql, [id], { numbers })
      }),
    )
  }
}
