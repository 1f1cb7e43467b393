import type { App } from '../app.js'
import { misuse } from '../database/sql.js'
import { EvenkeelError } from '../errors.js'
import { type CloudEvent, exactJson } from '../event/cloud-event.js'
import type { Event } from '../event/event.js'
import { limits } from '../event/limits.js'
import { quote, storableText } from '../event/text.js'
import { traceOf } from '../event/trace.js'
import { checkOptions } from '../options.js'
import type { Declared } from './outbox.js'
import { checkPublications, toPublication } from './publications.js'

export interface DeclareOptions {
  /** The event behind it. `handleBatch` must say; in `handle` it is the one at hand. */
  event?: Event
  /** Holds it back until then. It then keeps no order with the key's other effects. */
  at?: Date
}

/** An event that a handler publishes. Its `id` is its business key, and its `source` defaults to `/consumers/NAME/STREAM`. */
export type FurtherEvent = Partial<CloudEvent> & Pick<CloudEvent, 'type' | 'subject'>

export interface Declare {
  /** Queues an effect with the transaction, unless one of this name and business key ever was. */
  readonly effect: (name: string, businessKey: string, payload?: unknown, options?: DeclareOptions) => void
  /** The same for a further event. On a `version` stream it gets its key's next version, unless it has one. */
  readonly publish: (businessKey: string, event: FurtherEvent, options?: DeclareOptions) => void
}

/** Collects the effects of one call of a handler or of `onAlert`. Nothing is written here, so a failed call leaves none. */
export class Declarations implements Declare {
  readonly #app: App
  readonly #consumer: string
  readonly #events: readonly Event[]
  readonly #implied: Event | undefined
  #known: Set<Event> | undefined
  #declared: Map<Event | undefined, Declared[]> | undefined
  #publications: Declared[] | undefined
  #ended = false

  /** `implied` is the event behind an effect that names none. */
  constructor(app: App, consumer: string, events: readonly Event[] = [], implied?: Event) {
    this.#app = app
    this.#consumer = consumer
    this.#events = events
    this.#implied = implied
  }

  readonly effect: Declare['effect'] = (name, businessKey, payload = null, options = {}) => {
    if (!this.#app.effects.has(name)) {
      const known = [...this.#app.effects.keys()].join(', ') || 'none'
      throw invalidEffect(`${quote(name)} is not among the app's effects: ${known}`)
    }
    const text = exactJson(payload)
    if (text === undefined) throw invalidEffect('needs a payload that JSON can hold')
    this.#add({ name, businessKey, payload: text }, options)
  }

  readonly publish: Declare['publish'] = (businessKey, event, options = {}) => {
    const source =
      event.source ?? `/consumers/${this.#consumer}/${this.#app.streamOfType.get(event.type)?.name}`
    const publication = toPublication(this.#app, { ...event, source, id: businessKey }, businessKey)
    if (publication.countedIn !== undefined && options.at)
      throw invalidEffect(
        'that is given its version cannot be held back, since later versions would wait for it',
      )
    this.#add(publication, options)
    this.#publications ??= []
    this.#publications.push(publication)
  }

  end(): void {
    this.#ended = true
  }

  /** Ends the call. If it published events, this returns a promise that rejects for an invalid one. */
  check(): Promise<unknown> | undefined {
    this.end()
    return (
      this.#publications &&
      Promise.all(this.#publications.map((one) => checkPublications(this.#app, [one], { own: true })))
    )
  }

  of(event?: Event): Declared[] | undefined {
    return this.#declared?.get(event)
  }

  #add(effect: Omit<Declared, 'key'>, options: DeclareOptions): void {
    if (this.#ended) throw misuse('This call has ended. Declare every effect before returning.')
    checkOptions(options, ['event', 'at'], invalidEffect)
    const { name, businessKey, payload, subject, countedIn } = effect
    if (typeof businessKey !== 'string' || businessKey === '' || businessKey !== storableText(businessKey))
      throw invalidEffect(
        `needs text without a NUL or a lone surrogate as its business key, found ${quote(businessKey)}`,
      )
    if (Buffer.byteLength(businessKey) + Buffer.byteLength(payload) > 2 * limits.eventBytes)
      throw invalidEffect('is over the limit of 512 KiB for its business key and payload')

    const { event = this.#implied, at } = options
    if (at !== undefined && !(at instanceof Date && at.getTime() >= 0))
      throw invalidEffect(`needs a Date from 1970 on as at, found ${quote(at)}`)
    this.#known ??= new Set(this.#events)
    if (event ? !this.#known.has(event) : this.#events.length > 0)
      throw invalidEffect(
        'must name the event behind it, as { event }, and that must be one that this call was given',
      )

    const trace = event && traceOf(event.attributes)
    const [key, atMicros] = [event?.key ?? null, at && at.getTime() * 1000]
    const declared = { name, businessKey, payload, subject, countedIn, key, atMicros, trace }
    this.#declared ??= new Map()
    if (!this.#declared.get(event)?.push(declared)) this.#declared.set(event, [declared])
  }
}

function invalidEffect(problem: string): EvenkeelError {
  return new EvenkeelError('invalid-effect', `An effect ${problem}.`)
}
