import type { Call } from '../call.js'
import type { Consumer } from '../consumer/consumer.js'
import { findConsumer, type Registered } from '../consumer/registration.js'
import { listSetAside, type SetAsideRecord } from '../consumer/set-aside.js'
import { ONE_MOMENT } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { EventIdentity } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { findEntries } from '../intake/entries.js'
import type { Answer } from '../intake/result.js'
import { namesOf } from '../parking/selection.js'
import { type JournalPlace, type Sighting, sightingOfEvent, sightingsOfKey } from './sightings.js'

const LATEST_SET_ASIDE = { newest: true, limit: 20 }

/** What the consumers have made of one identity. */
export interface EventStory {
  /** Each consumer that has read it. `sighting` is null where it was stale, discarded or unreadable. */
  consumers: (Answer & { consumer: string; sighting: Sighting | null })[]
  /** The latest 20 records of this identity that are kept and not applied. */
  setAside: SetAsideRecord[]
}

/** What one consumer has made of a key. */
export interface KeyStory {
  /** Those that had their turn, newest first. */
  events: Sighting[]
  /** Pass it as `before` for earlier events. Null if there are none. */
  before: JournalPlace | null
  /** The key's latest 20 records that are kept and not applied. */
  setAside: SetAsideRecord[]
}

/** Tells what happened to an event or a key. It is `engine.find`. */
export class Finder {
  readonly #store: Store
  readonly #consumers: readonly Registered[]
  readonly #call: Call

  constructor(store: Store, consumers: readonly Registered[], call: Call) {
    this.#store = store
    this.#consumers = consumers
    this.#call = call
  }

  event(event: EventIdentity): Promise<EventStory> {
    const identity = identityHash(event)
    const ids = this.#consumers.map(({ id }) => id)
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        const entries = await findEntries(sql, ids, [identity])
        const consumers: EventStory['consumers'] = []
        for (const { id, name } of this.#consumers) {
          const entry = entries.find(({ consumerId }) => consumerId === id)
          if (!entry) continue
          const sighting = (await sightingOfEvent(sql, id, identity, event)) ?? null
          consumers.push({ consumer: name, status: entry.status, reason: entry.reason, sighting })
        }
        return { consumers, setAside: await listSetAside(sql, ids, { identity }, LATEST_SET_ASIDE) }
      }, ONE_MOMENT),
    )
  }

  /** The key may be in any spelling that its streams take. A page may hold fewer events than `limit`, and yet not be the last. */
  key(
    consumer: Consumer | string,
    key: string,
    { before, limit = 25 }: { before?: JournalPlace; limit?: number } = {},
  ): Promise<KeyStory> {
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        const registered = findConsumer(this.#consumers, consumer)
        const keys = [...new Set(namesOf(registered, [key]).map(({ key }) => key))]
        return {
          ...(await sightingsOfKey(sql, registered.id, keys, { before, limit })),
          setAside: await listSetAside(sql, [registered.id], { keys }, LATEST_SET_ASIDE),
        }
      }, ONE_MOMENT),
    )
  }
}
