// Each count that a batch keeps is checked against a record that was written apart from it.

import type { Mismatch } from './consumer/consumer.js'
import { readStretch } from './consumer/journal.js'
import { type Registered, readLiveSchema } from './consumer/registration.js'
import { onlyRow, type Sql } from './database/database.js'
import type { Store } from './database/store.js'
import { messageOf } from './errors.js'
import { limits } from './event/limits.js'
import { type Counts, readCounts } from './signals/readings.js'

/** What became of every record that a consumer has read. */
export interface ConsumerAudit extends Counts {
  name: string
  /** Records read from the log. The other counts must add up to it. */
  taken: number
  /** Events that wait in their keys' queues. */
  parked: number
  mismatches: Mismatch[]
}

export interface Audit {
  ok: boolean
  consumers: ConsumerAudit[]
}

type Records = Record<
  | 'taken'
  | 'takenHere'
  | 'offsetsHere'
  | 'parked'
  | 'queued'
  | 'journalled'
  | 'batches'
  | 'position'
  | 'anonymous'
  | 'inbox'
  | 'inboxRefused'
  | 'inboxStale'
  | 'inboxPassedOver'
  | 'keptStale'
  | 'keptConflicts'
  | 'keptDiscarded'
  | 'keptDeadLetters',
  number
>

/** Each consumer is read at one moment, so the audit holds under traffic. */
export async function audit(store: Store, consumers: readonly Registered[]): Promise<Audit> {
  const audits: ConsumerAudit[] = []
  for (const { id, name, consumer } of consumers) {
    const one = async (sql: Sql): Promise<ConsumerAudit> => {
      // Not as the transaction's scope, whose lock would keep a promotion, and all batches behind it, waiting.
      await sql`select evenkeel.use_schema(${await readLiveSchema(sql, id)})`
      const counts = await readCounts(sql, id)
      const records = await readRecords(sql, id)
      const mismatches = [
        ...mismatchesOf(counts, records),
        ...(await unreadableJournal(sql, id)),
        ...((await consumer.audit?.(sql)) ?? []),
      ]
      return { name, taken: records.taken, ...counts, parked: records.parked, mismatches }
    }
    audits.push(
      await store.transaction(one, {
        readOnly: true,
        snapshot: true,
        timeoutMs: 0,
      }),
    )
  }
  return { ok: audits.every(({ mismatches }) => mismatches.length === 0), consumers: audits }
}

function mismatchesOf(counts: Counts, records: Records): Mismatch[] {
  const { applied, refused, repeats, conflicts, stale, discarded, deadLetters, filtered } = counts
  const admitted = applied + refused + stale + discarded + records.parked
  // An event without an identity of its own has no entry in the inbox, whatever came of it.
  const byOutcome = records.anonymous === 0
  const checks: ([subject: string, what: string, expected: number, found: number] | false)[] = [
    [
      'events',
      'Records with a known fate',
      records.taken,
      admitted + repeats + conflicts + deadLetters + filtered,
    ],
    ['log', 'Offsets passed in the PostgreSQL log', records.takenHere, records.offsetsHere],
    ['journal', 'Events in the journal', applied + refused, records.journalled],
    ['journal', 'Batches in the journal', records.position, records.batches],
    ['inbox', 'Entries in the inbox', admitted - records.anonymous, records.inbox],
    byOutcome && ['inbox', 'Refusals and discards in the inbox', refused + discarded, records.inboxRefused],
    byOutcome && ['inbox', 'Stale events in the inbox', stale, records.inboxStale],
    ['parked', 'Parked events that are kept', records.queued, records.parked],
    byOutcome && [
      'set-aside',
      'Events passed over that are kept',
      records.inboxPassedOver,
      records.keptStale,
    ],
    ['set-aside', 'Discarded events that are kept', discarded, records.keptDiscarded],
    ['set-aside', 'Dead letters that are kept', deadLetters, records.keptDeadLetters],
    // One that is sent again is counted again, and kept once.
    records.keptConflicts === 0 && ['set-aside', 'Conflicts that are kept', conflicts, 0],
  ]
  return checks
    .filter((check) => check !== false)
    .filter(([, , expected, found]) => expected !== found)
    .map(([subject, what, expected, found]) => ({
      subject,
      message: `${what}: ${found}, where ${expected} are expected.`,
    }))
}

/** A replay is the last resort, so it should not be the first to find out. */
async function unreadableJournal(sql: Sql, id: number): Promise<Mismatch[]> {
  let stretch = { end: { position: 0, passed: 0 }, last: false }
  try {
    while (!stretch.last) stretch = await readStretch(sql, id, stretch.end, limits.requestEvents, null)
    return []
  } catch (error) {
    return [
      {
        subject: 'journal',
        message: `A batch after position ${stretch.end.position} cannot be read: ${messageOf(error)}.`,
      },
    ]
  }
}

async function readRecords(sql: Sql, id: number): Promise<Records> {
  const { records } = onlyRow(
    await sql<{ records: Records }>`
      select to_json(found) as records from (
        select * from (
          select coalesce(sum(records), 0) as taken,
                 coalesce(sum(records) filter (where topic_id = ''), 0) as "takenHere",
                 coalesce(sum(next_offset - first_offset) filter (where topic_id = ''), 0) as "offsetsHere"
          from evenkeel.positions where consumer_id = ${id}
        ) positions,
        (select count(*) as parked from evenkeel.waiting where consumer_id = ${id}) waiting,
        (select coalesce(sum(waiting), 0) as queued from evenkeel.queues where consumer_id = ${id}) queues,
        (select coalesce(sum(entry_count), 0) as journalled, count(*) as batches from evenkeel.journal where consumer_id = ${id}) journal,
        (select journal_position as position, anonymous from evenkeel.consumers where id = ${id}) consumer,
        (
          select count(*) as inbox, count(*) filter (where status = 'refused') as "inboxRefused",
                 count(*) filter (where status = 'stale') as "inboxStale",
                 count(*) filter (where status = 'stale' and reason = 'passed-over') as "inboxPassedOver"
          from evenkeel.inbox where consumer_id = ${id}
        ) inbox,
        (
          select count(*) filter (where kind = 'conflict') as "keptConflicts",
                 count(*) filter (where kind = 'stale') as "keptStale",
                 count(*) filter (where kind = 'discarded') as "keptDiscarded",
                 count(*) filter (where kind = 'dead-letter') as "keptDeadLetters"
          from evenkeel.set_aside where consumer_id = ${id}
        ) set_aside
      ) found`,
  )
  return records
}
