export { type App, defineApp } from './engine/app.js'
export type { Conflict } from './engine/consumer/conflicts.js'
export {
  type Alert,
  type Consumer,
  type ConsumerDefinition,
  defineConsumer,
  type HandlerContext,
} from './engine/consumer/consumer.js'
export type { JournalBatch, JournalEntry } from './engine/consumer/journal.js'
export { type Refusal, refuse } from './engine/consumer/outcome.js'
export type { Sql } from './engine/database/database.js'
export { type Migration, readMigrations } from './engine/database/migration-files.js'
export type { Engine } from './engine/engine.js'
export { type ErrorCode, type ErrorLocation, EvenkeelError } from './engine/errors.js'
export type { EventIdentity } from './engine/event/envelope.js'
export { limits } from './engine/event/limits.js'
export {
  defineStream,
  type Event,
  type EventOf,
  type EventSchemas,
  type Ordering,
  type Stream,
  type StreamDefinition,
} from './engine/event/stream.js'
export { quote, storableText } from './engine/event/text.js'
export { formatTime, parseTime } from './engine/event/time.js'
export type { CloudEvent } from './engine/intake/accept.js'
export type { WaitOptions } from './engine/intake/progress.js'
export type { EventResult, EventStatus } from './engine/intake/result.js'
export type { Logger } from './engine/logger.js'
export { type EngineOptions, startEngine } from './engine/start.js'
export type { ConsumerStatus, Status } from './engine/status.js'
export { version } from './engine/version.js'
