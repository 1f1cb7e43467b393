export type { AccessKey, AccessKeys, NewAccessKey } from './engine/access/access-keys.js'
export type { Owners } from './engine/access/owners.js'
export type { Alert, RaisedAlert } from './engine/alerts/alert.js'
export { type App, type AppDefinition, defineApp } from './engine/app.js'
export type { Audit, ConsumerAudit } from './engine/audit.js'
export { type BackupOptions, backUp } from './engine/backup/back-up.js'
export type { BackupSummary } from './engine/backup/format.js'
export { restore } from './engine/backup/restore.js'
export {
  type Consumer,
  type ConsumerDefinition,
  defineConsumer,
  type HandlerContext,
  type Mismatch,
  type Mode,
  type TableOptions,
} from './engine/consumer/consumer.js'
export type { Finding } from './engine/consumer/findings.js'
export type { FollowedBatch, Mark } from './engine/consumer/following.js'
export type { JournalBatch, JournalEntry } from './engine/consumer/journal.js'
export { type Refusal, refuse } from './engine/consumer/outcome.js'
export type { SetAsideKind, SetAsideRecord } from './engine/consumer/set-aside.js'
export type { Start } from './engine/consumer/start.js'
export type { Sql } from './engine/database/database.js'
export { type Migration, readMigrations } from './engine/database/migration-files.js'
export type { StoreOptions } from './engine/database/open.js'
export type { EffectCounts } from './engine/effects/counts.js'
export type { Declare, DeclareOptions, FurtherEvent } from './engine/effects/declarations.js'
export {
  type Delivery,
  DeliveryError,
  type EffectDefinition,
  type EffectDefinitions,
  type EffectOptions,
} from './engine/effects/effect.js'
export type { EffectSelection, Effects } from './engine/effects/effects.js'
export { type Email, type EmailOptions, email } from './engine/effects/email.js'
export type { EffectFilter, QueuedEffect } from './engine/effects/listing.js'
export type { Produced, ProducedEvent, ProducerClient } from './engine/effects/producer.js'
export { type WebhookOptions, webhook } from './engine/effects/webhook.js'
export type { Engine } from './engine/engine.js'
export { type ErrorCode, type ErrorLocation, EvenkeelError } from './engine/errors.js'
export type { CloudEvent } from './engine/event/cloud-event.js'
export {
  type Attributes,
  type Describe,
  debeziumOutbox,
  type OutboxOptions,
  plainJson,
} from './engine/event/decoders.js'
export type { EventIdentity } from './engine/event/envelope.js'
export type { Event } from './engine/event/event.js'
export type { Gap, GapPolicy } from './engine/event/gap-policy.js'
export type { Decode, KafkaRecord } from './engine/event/kafka-binding.js'
export { limits } from './engine/event/limits.js'
export {
  defineStream,
  type EventOf,
  type EventSchemas,
  type Ordering,
  type Stream,
  type StreamDefinition,
} from './engine/event/stream.js'
export { quote, storableText } from './engine/event/text.js'
export { formatTime, parseTime } from './engine/event/time.js'
export type { Trace } from './engine/event/trace.js'
export type { Upcaster } from './engine/event/upcasting.js'
export type { EventStory, Finder, KeyStory } from './engine/find/finder.js'
export type { Sighting } from './engine/find/sightings.js'
export type { ValidEvent } from './engine/intake/accept.js'
export type { PublishOptions } from './engine/intake/intake.js'
export type { WaitOptions } from './engine/intake/progress.js'
export type { EventResult, EventStatus } from './engine/intake/result.js'
export type { KafkaOptions } from './engine/kafka/options.js'
export { type Logger, outlineOf } from './engine/logger.js'
export type { Losses } from './engine/losses/losses.js'
export type { Loss } from './engine/losses/records.js'
export type { Span } from './engine/ordering/spans.js'
export { type JsonVersion, jsonVersion } from './engine/ordering/version.js'
export type { Action } from './engine/parking/actions.js'
export type { BulkResult } from './engine/parking/bulk.js'
export type { Decision } from './engine/parking/decisions.js'
export type { ParkedKey, WaitingEvent } from './engine/parking/listing.js'
export type { ParkedQuery, Parking } from './engine/parking/parking.js'
export type { ParkingReason } from './engine/parking/queue.js'
export type { ManyKeys, OneKey } from './engine/parking/selection.js'
export type { Timeline } from './engine/parking/timeline.js'
export type { Steering } from './engine/replay/control.js'
export type { Difference } from './engine/replay/differences.js'
export type { Comparison, Replay, ReplayAction, ReplayOptions, ReplayState } from './engine/replay/replay.js'
export type { ReplayName, Replays } from './engine/replay/replays.js'
export type { RetryPolicy } from './engine/retry-policy.js'
export { shareCalls } from './engine/shared-calls.js'
export { DELAY_BOUNDS, type Delays } from './engine/signals/delays.js'
export type { Reading } from './engine/signals/readings.js'
export type { Signature } from './engine/signature.js'
export { type EngineOptions, startEngine } from './engine/start.js'
export type { ConsumerStatus, HotKey, Status } from './engine/status.js'
export { version } from './engine/version.js'
