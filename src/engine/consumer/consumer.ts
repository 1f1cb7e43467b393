import type { Sql } from '../database/database.js'
import { checkMigrations, type Migration } from '../database/migration-files.js'
import { EvenkeelError } from '../errors.js'
import type { Event, EventOf, Stream } from '../event/stream.js'
import { checkName } from '../names.js'
import type { Refusal } from './outcome.js'

export interface HandlerContext {
  /** The batch's transaction. What it writes commits with the inbox, or not at all. */
  readonly sql: Sql
}

/** Something that an operator should look at. It is listed in the status for as long as it holds. */
export interface Alert {
  /** A stable name, such as `negative-stock`. */
  kind: string
  message: string
  /** What it is about: a partition, a key, a branch. */
  subject?: string
  count?: number
}

// biome-ignore lint/suspicious/noConfusingVoidType: a handler without a return statement must fit
type Returns<T> = T | void | Promise<T | void>

type Handle<E> = (event: E, context: HandlerContext) => Returns<Refusal | undefined>
type HandleBatch<E> = (
  events: readonly E[],
  context: HandlerContext,
) => Returns<readonly (Refusal | undefined)[]>

export type ConsumerDefinition<Streams extends readonly Stream[]> = {
  /** Its inbox, positions and tables are stored under this name. A new name starts from the beginning. */
  name: string
  streams: Streams
  /** Makes the consumer own its tables. Without migrations it writes to tables that already exist. */
  migrations?: readonly Migration[]
  /** How long the handler may take over one batch. Default 30,000. */
  timeoutMs?: number
  /** Reads the consumer's tables for the alerts that hold now. */
  alerts?: (sql: Sql) => Promise<Alert[]>
} & (
  | {
      /** Called for each new event in turn. Returns nothing, or `refuse(reason)`. */
      handle: Handle<EventOf<Streams[number]>>
      handleBatch?: never
    }
  | {
      /** Called with many new events, each key's in order. Returns nothing, or an outcome for each. */
      handleBatch: HandleBatch<EventOf<Streams[number]>>
      handle?: never
    }
)

export type Consumer = {
  readonly name: string
  readonly streams: readonly Stream[]
  readonly migrations?: readonly Migration[]
  readonly timeoutMs: number
  readonly alerts?: (sql: Sql) => Promise<Alert[]>
} & ({ handle: Handle<Event>; handleBatch?: never } | { handleBatch: HandleBatch<Event>; handle?: never })

/** Declares a consumer: the streams that it reads, and the handler that applies their events. */
export function defineConsumer<const Streams extends readonly Stream[]>(
  definition: ConsumerDefinition<Streams>,
): Consumer {
  const { name, streams, migrations, timeoutMs = 30_000 } = definition
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `Consumer ${name} ${problem}.`)

  checkName('consumer', name)
  if (!streams?.length) throw invalid('must read at least one stream')
  if (!definition.handle === !definition.handleBatch) throw invalid('needs either handle or handleBatch')
  if (!Number.isInteger(timeoutMs) || timeoutMs < 1 || timeoutMs > 3_600_000) {
    throw invalid('must have a timeoutMs from 1 to 3,600,000')
  }
  if (migrations) checkMigrations(`Consumer ${name}`, migrations)
  // The streams' validators make sure that the handler gets only the events of its type.
  return { ...definition, timeoutMs } as unknown as Consumer
}
