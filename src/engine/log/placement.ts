// A stream has one log at a time, and the store says which. Otherwise a process that was started
// with other options could acknowledge events into a log that no consumer reads.

import type { Sql } from '../database/database.js'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import type { Logger } from '../logger.js'
import { recordReplacement } from '../losses/records.js'

/** Where a stream is on Kafka. */
export interface Placement {
  stream: string
  clusterId: string
  topic: string
  topicId: string
}

const TO_LEAVE =
  'To leave that topic and whatever is unread in it, stop every process and run "evenkeel migrate --move-log" with the new options.'

export function logMoved(stream: string): EvenkeelError {
  return new EvenkeelError(
    'log-moved',
    `The log of stream ${stream} has been moved. Start this process again with the options that name its new place.`,
  )
}

export function readPlacements(sql: Sql, streams: readonly string[]): Promise<Placement[]> {
  return sql<Placement>`
    select stream, cluster_id as "clusterId", topic, topic_id as "topicId"
    from evenkeel.topics where stream = any(${streams}::text[]) order by stream`
}

export function isSamePlace(a: Omit<Placement, 'topicId'>, b: Omit<Placement, 'topicId'>): boolean {
  return a.clusterId === b.clusterId && a.topic === b.topic
}

export async function placeInPostgresql(
  sql: Sql,
  streams: readonly Stream[],
  { moveLog, logger }: { moveLog: boolean; logger: Logger },
): Promise<void> {
  const names = streams.map(({ name }) => name)
  for (const old of await readPlacements(sql, names)) {
    if (!moveLog) {
      throw elsewhere(
        `This store reads stream ${old.stream} from the Kafka topic ${old.topic}. Name the brokers with --kafka. ${TO_LEAVE}`,
      )
    }
    await recordReplacement(sql, old, 'was left for the log in PostgreSQL')
    logger.warn({ stream: old.stream, from: old.topic }, 'The log has moved to PostgreSQL')
    await sql`delete from evenkeel.topics where stream = ${old.stream}`
    await sql`update evenkeel.log_partitions set moved = false where stream = ${old.stream}`
  }
}

/**
 * Throws unless the streams may be at these places. It keeps the PostgreSQL log from growing until
 * the transaction ends, so what it finds drained stays so.
 */
export async function checkMove(
  sql: Sql,
  wanted: readonly Omit<Placement, 'topicId'>[],
  { upgrade, moveLog }: { upgrade: boolean; moveLog: boolean },
): Promise<void> {
  const streams = wanted.map(({ stream }) => stream)
  for (const old of await readPlacements(sql, streams)) {
    const place = wanted.find(({ stream }) => stream === old.stream) as Placement
    if (moveLog || isSamePlace(old, place)) continue
    throw elsewhere(
      `This store reads stream ${old.stream} from topic ${old.topic} of the cluster ${old.clusterId}, not from ${place.topic} of ${place.clusterId}. Check --kafka and --kafka-prefix. ${TO_LEAVE}`,
    )
  }

  const open = await sql`
    select from evenkeel.log_partitions where stream = any(${streams}::text[]) and not moved
    order by stream, partition for no key update`
  if (open.length === 0) return
  if (!upgrade) {
    throw elsewhere(
      'This store has its log in PostgreSQL. Leave out --kafka and EVENKEEL_KAFKA, or move the log with "evenkeel migrate --kafka".',
    )
  }
  const behind = await sql<{ name: string; unread: string }>`
    select name, sum(end_offset - next_offset) as unread
    from evenkeel.log_partitions join evenkeel.positions using (stream, partition)
    join evenkeel.consumers on consumers.id = consumer_id
    where stream = any(${streams}::text[]) and not moved and topic_id = '' and next_offset < end_offset
    group by name order by name`
  if (behind.length === 0) return
  const counts = behind.map(({ name, unread }) => `${unread} for ${name}`).join(', ')
  throw elsewhere(
    `The log cannot move to Kafka while the one in PostgreSQL has unread events: ${counts}. Run "evenkeel serve --role worker" without --kafka until the lag is 0.`,
  )
}

/** Notes a stream's topic. If it takes the place of another, the consumers of that one get a record of it. */
export async function placeOnKafka(sql: Sql, place: Placement, logger: Logger): Promise<void> {
  const { stream, clusterId, topic, topicId } = place
  await sql`select from evenkeel.topics where stream = ${stream} for update`
  const [old] = await readPlacements(sql, [stream])
  if (old?.topicId === topicId) return
  if (old) {
    const fate = isSamePlace(old, place)
      ? 'was deleted and made again'
      : `was left for topic ${topic} of the cluster ${clusterId}`
    await recordReplacement(sql, old, fate)
  }
  const closed = await sql`
    update evenkeel.log_partitions set moved = true where stream = ${stream} and not moved returning 1`
  if (old || closed.length > 0)
    logger.warn({ stream, topic, from: old?.topic }, 'The log has moved to a new topic')
  await sql`
    insert into evenkeel.topics values (${stream}, ${clusterId}, ${topic}, ${topicId})
    on conflict (stream) do update set cluster_id = ${clusterId}, topic = ${topic}, topic_id = ${topicId}`
}

function elsewhere(message: string): EvenkeelError {
  return new EvenkeelError('log-elsewhere', message)
}
