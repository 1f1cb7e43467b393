import type pg from 'pg'
import type { Alert } from '../alerts/alert.js'
import type { Sql } from '../database/database.js'
import { checkMigrations, type Migration } from '../database/migration-files.js'
import type { Declare } from '../effects/declarations.js'
import { EvenkeelError } from '../errors.js'
import type { Event } from '../event/event.js'
import type { EventOf, Stream } from '../event/stream.js'
import { quote } from '../event/text.js'
import { checkName } from '../names.js'
import { checkFunctions, checkOptions, checkWholeNumber, type Invalid } from '../options.js'
import { completeRetryPolicy, type RetryPolicy } from '../retry-policy.js'
import type { Refusal } from './outcome.js'
import { checkStart, isGroupId, type Start } from './start.js'

export interface HandlerContext extends Declare {
  /** The batch's transaction. What it writes commits with the inbox, or not at all. */
  readonly sql: Sql
  /** The same transaction for a query builder, such as Drizzle or Kysely. */
  readonly client: pg.PoolClient
}

/** What a replay must know to compare a table with the live one. */
export interface TableOptions {
  /** The column that holds the event's key, for a replay of chosen keys. */
  key?: string
  /** True if the events of many keys write each row, so that a replay of chosen keys cannot compare it. */
  shared?: boolean
  /** Columns that do not follow from the events, such as a `serial` or the time of writing. */
  ignore?: readonly string[]
}

/** Something that an audit found wrong. */
export interface Mismatch {
  subject: string
  message: string
}

export const MODES = ['observe', 'deduplicate', 'enforce'] as const

/**
 * How much a consumer enforces. `observe` applies every record in log order and counts what would
 * have been different. `deduplicate` also drops repeats. `enforce` also keeps each stream's ordering.
 */
export type Mode = (typeof MODES)[number]

// biome-ignore lint/suspicious/noConfusingVoidType: a handler without a return statement must fit
type Returns<T> = T | void | Promise<T | void>

type Handle<E> = (event: E, context: HandlerContext) => Returns<Refusal | undefined>
type HandleBatch<E> = (
  events: readonly E[],
  context: HandlerContext,
) => Returns<readonly (Refusal | undefined)[]>

type Handlers<E> =
  | {
      /** Called for each new event in turn. Returns nothing, or `refuse(reason)`. */
      handle: Handle<E>
      handleBatch?: never
    }
  | {
      /** Called with many new events, each key's in order. Returns nothing, or an outcome for each. */
      handleBatch: HandleBatch<E>
      handle?: never
    }
  | { mode: 'observe'; handle?: never; handleBatch?: never }

export type ConsumerDefinition<Streams extends readonly Stream[], Ignored extends string = never> = {
  /** Its inbox, positions and tables are stored under this name. A new name starts from the beginning. */
  name: string
  streams: Streams
  /** Default `enforce`. */
  mode?: Mode
  /** Types that the handler does not get, whether its streams know them or not. Each still uses up its version. */
  ignore?: readonly Ignored[]
  /** Makes the consumer own its tables. Without migrations it writes to tables that already exist. */
  migrations?: readonly Migration[]
  /** Its tables by name. Without migrations, a replay fills empty copies of these. */
  tables?: Readonly<Record<string, TableOptions>>
  /** How long one call of the handler may take. Default 10,000. */
  timeoutMs?: number
  retry?: Partial<RetryPolicy>
  /** Reads the consumer's tables for the alerts that hold now. */
  alerts?: (sql: Sql) => Promise<Alert[]>
  /** Checks the consumer's tables against each other, for an audit. */
  audit?: (sql: Sql) => Promise<Mismatch[]>
  /** On Kafka, its consumer group. Default `evenkeel.NAME`. */
  group?: string
  /** On Kafka, where it begins. Required for a stream that names its `topic`; otherwise the default is `earliest`. */
  start?: Start
} & Handlers<Exclude<EventOf<Streams[number]>, { type: NoInfer<Ignored> }>>

export interface Consumer {
  readonly name: string
  readonly streams: readonly Stream[]
  readonly mode: Mode
  readonly ignore: readonly string[]
  readonly migrations?: readonly Migration[]
  readonly tables?: Readonly<Record<string, TableOptions>>
  readonly timeoutMs: number
  readonly retry: RetryPolicy
  readonly alerts?: (sql: Sql) => Promise<Alert[]>
  readonly audit?: (sql: Sql) => Promise<Mismatch[]>
  readonly group?: string
  readonly start?: Start
  readonly handle?: Handle<Event>
  readonly handleBatch?: HandleBatch<Event>
}

const OPTIONS = [
  'name',
  'streams',
  'handle',
  'handleBatch',
  'mode',
  'ignore',
  'migrations',
  'timeoutMs',
  'retry',
  'alerts',
  'audit',
  'tables',
  'group',
  'start',
]

/** Declares a consumer: the streams that it reads, and the handler that applies their events. */
export function defineConsumer<const Streams extends readonly Stream[], const Ignored extends string = never>(
  definition: ConsumerDefinition<Streams, Ignored>,
): Consumer {
  const { name, streams, mode = 'enforce', ignore = [], migrations, timeoutMs = 10_000 } = definition
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `Consumer ${name} ${problem}.`)

  checkName('a consumer', name)
  checkOptions(definition, OPTIONS, invalid)
  const { handle, handleBatch, alerts, audit, tables = {} } = definition
  checkFunctions({ handle, handleBatch, alerts, audit }, invalid)
  checkTables(tables, invalid)
  if (!streams?.length) throw invalid('must read at least one stream')
  if (!MODES.includes(mode))
    throw invalid(`must have the mode 'observe', 'deduplicate' or 'enforce', found ${quote(mode)}`)
  const handlers = [handle, handleBatch].filter(Boolean).length
  if (handlers > 1 || (handlers === 0 && mode !== 'observe'))
    throw invalid('needs either handle or handleBatch')
  if (!Array.isArray(ignore)) throw invalid('needs a list of event types as ignore')
  checkWholeNumber('timeoutMs', timeoutMs, 3_600_000, invalid)
  if (definition.group !== undefined && !isGroupId(definition.group))
    throw invalid(`needs a group id of up to 249 characters without spaces, found ${quote(definition.group)}`)
  checkStart(definition.start, invalid)
  if (migrations) checkMigrations(`Consumer ${name}`, migrations)
  const retry = completeRetryPolicy(definition.retry ?? {}, invalid)
  // The streams' validators make sure that the handler gets only the events of its type.
  return { ...definition, mode, ignore, timeoutMs, retry } as unknown as Consumer
}

function checkTables(tables: NonNullable<Consumer['tables']>, invalid: Invalid): void {
  if (Object(tables) !== tables || Array.isArray(tables))
    throw invalid('needs an object as tables, such as { invoices: {} }')
  for (const [table, options] of Object.entries(tables)) {
    checkOptions(options, ['key', 'shared', 'ignore'], invalid, `tables.${table}`)
    if (!Array.isArray(options.ignore ?? []))
      throw invalid(`needs a list of columns as tables.${table}.ignore`)
  }
}

/** False for a consumer that only observes. */
export function hasHandler({ handle, handleBatch }: Consumer): boolean {
  return Boolean(handle || handleBatch)
}
