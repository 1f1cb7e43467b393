import type { Call } from '../call.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { quote, storableText } from '../event/text.js'
import { checkChoice, checkOptions, invalidOption } from '../options.js'
import { checkSignature, type Signature, storableSignature } from '../signature.js'
import { type Lane, lockOutbox, releaseLanes } from './claims.js'
import { holdEffects, releaseEffects } from './hold.js'
import { EFFECT_STATES, type EffectFilter, listEffects, type QueuedEffect } from './listing.js'
import { publicationName } from './publications.js'

/** The outbox is locked meanwhile, so deliveries go on between these. */
const EFFECTS_AT_ONCE = 2000

/** The effects with these numbers, or `all` that the filter lets through. `all` takes in events to be published only by their `name`. */
export interface EffectSelection extends EffectFilter {
  numbers?: readonly number[]
  all?: boolean
}

/** The store's outbox. It is `engine.effects`. */
export class Effects {
  readonly #store: Store
  readonly #call: Call

  constructor(store: Store, call: Call) {
    this.#store = store
    this.#call = call
  }

  /** A page of the effects that have not been delivered, oldest first. */
  list({
    after = 0,
    limit = 100,
    ...filter
  }: EffectFilter & { after?: number; limit?: number } = {}): Promise<QueuedEffect[]> {
    return this.#call(() =>
      this.#store.transaction((sql) => listEffects(sql, { ...checked(filter), after, limit })),
    )
  }

  /** Makes failed effects, and those that wait out a pause, due now with all their attempts. Returns how many. */
  retry(selection: EffectSelection): Promise<number> {
    return this.#change(selection, async (sql, numbers) => {
      const retried = await sql`
        update evenkeel.effects
        set state = 'pending', attempts = 0, due_micros = evenkeel.now_micros(), alert_micros = null
        where number = any(${numbers}::bigint[]) and (state = 'failed' or state = 'pending' and attempts > 0)
        returning 1`
      return retried.length
    })
  }

  /** Gives up on effects for good, and lets their keys' later ones go. One that is being sent is left. Returns how many. */
  async cancel({ by, note, ...selection }: EffectSelection & Signature): Promise<number> {
    checkSignature({ by })
    const signed = storableSignature({ by, note })
    return this.#change(selection, async (sql, numbers) => {
      const cancelled = await sql<Lane>`
        update evenkeel.effects
        set state = 'cancelled', due_micros = null, alert_micros = null,
            cancelled_micros = evenkeel.now_micros(), cancelled_by = ${signed.by}, note = ${signed.note}
        where number = any(${numbers}::bigint[]) and state <> 'cancelled'
          and not (state = 'sending' and due_micros > evenkeel.now_micros())
        returning lane`
      await releaseLanes(sql, cancelled)
      return cancelled.length
    })
  }

  /** Lets no effect leave the store until they are released, as a restore does. False if they were held already. */
  hold(signature: Signature): Promise<boolean> {
    return this.#sign(signature, holdEffects)
  }

  /** Lets them go again. False if they were not held. */
  release(signature: Signature): Promise<boolean> {
    return this.#sign(signature, releaseEffects)
  }

  /** Stops the processes that cannot deliver an effect from queueing it, until one starts that can. */
  switchOff(name: string): Promise<void> {
    return this.#call(async () => {
      const known = await this.#store.transaction(
        (sql) =>
          sql`update evenkeel.effect_names set wanted = false where name = ${storableText(name)} returning 1`,
      )
      if (known.length === 0) throw invalidOption(`No process has delivered an effect named ${quote(name)}.`)
    })
  }

  #sign(signature: Signature, act: typeof holdEffects): Promise<boolean> {
    return this.#call(() => {
      checkSignature(signature)
      return this.#store.transaction((sql) => act(sql, signature))
    })
  }

  /** Goes from the newest to the oldest, so that no effect is let go by a cancellation that is still to reach it. */
  #change(
    selection: EffectSelection,
    change: (sql: Sql, numbers: string[]) => Promise<number>,
  ): Promise<number> {
    return this.#call(async () => {
      const { numbers, all, ...filter } = selection
      if (all ? numbers : !numbers?.every(Number.isSafeInteger))
        throw invalidOption('Give either numbers, as a list, or all.')
      const { name, state, key } = checked(filter)
      let changed = 0
      for (let before: string | undefined = String(Number.MAX_SAFE_INTEGER); before; ) {
        before = await this.#store.transaction(async (sql): Promise<string | undefined> => {
          await lockOutbox(sql)
          const found = await sql<{ number: string }>`
            select number from evenkeel.effects
            where number < ${before} and (${numbers}::bigint[] is null or number = any(${numbers}::bigint[]))
              and coalesce(state = ${state}, state <> 'cancelled')
              and coalesce(name = ${name}, ${!all} or not starts_with(name, ${publicationName('')}))
              and (${key}::text is null or key = ${key})
            order by number desc limit ${EFFECTS_AT_ONCE}`
          changed += await change(
            sql,
            found.map(({ number }) => number),
          )
          return found[EFFECTS_AT_ONCE - 1]?.number
        })
        this.#store.hints.send('effects')
      }
      return changed
    })
  }
}

/** A misspelt filter must not mean every effect. */
function checked(filter: EffectFilter): EffectFilter {
  checkOptions(filter, ['name', 'state', 'key'], (problem) =>
    invalidOption(`A choice of effects ${problem}.`),
  )
  const { name, state, key } = filter
  if (state !== undefined) checkChoice('state', state, EFFECT_STATES)
  return { state, name: name && storableText(name), key: key && storableText(key) }
}
