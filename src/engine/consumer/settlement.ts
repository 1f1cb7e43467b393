import type { Sql } from '../database/database.js'
import { queueEffects } from '../effects/outbox.js'
import type { Queue } from '../parking/queue.js'
import { changeQueues } from '../parking/queues.js'
import { addWaiting, markEarly, removeWaiting } from '../parking/waiting.js'
import { tallyDelays } from '../signals/delays.js'
import type { Conclusion } from './conclusion.js'
import { recordVersions, writeCursors } from './cursors.js'
import { addFindings } from './findings.js'
import type { Handled } from './handler.js'
import { type InboxUpdate, recordOutcomes } from './inbox.js'
import { type Metered, writeJournal } from './journal.js'
import type { Pending } from './pending.js'
import type { Registered } from './registration.js'
import { setAside } from './set-aside.js'
import type { Work } from './work.js'

/** What a batch wrote that others may be waiting for. */
export interface Written {
  queues: Queue[]
  /** How many it queued. */
  effects: number
}

/**
 * Stores what a batch came to. `applied` is in the handler's
 * order. A write with nothing to do sends no statement, so a batch in good order pays for few.
 */
export async function writeSettlement(
  sql: Sql,
  registered: Registered,
  { batch, passedOver, findings }: Work,
  conclusion: Conclusion,
  applied: readonly Pending[],
  handled: ReadonlyMap<Pending, Handled>,
): Promise<Written> {
  const { id } = registered
  const early: Pending[] = []
  const neverApplied: Pending[] = []
  const released: string[] = []
  const outcomes: InboxUpdate[] = []
  for (const [event, verdict] of conclusion.verdicts) {
    const { identity, from } = event
    if (verdict === 'gap') {
      early.push(event)
      continue
    }
    const refusal = handled.get(event)?.refusal
    if (from !== 'log') released.push(identity)
    if (verdict === 'passed-over') neverApplied.push(event)
    if (verdict !== 'apply') outcomes.push({ identity, status: 'stale', reason: verdict })
    else if (refusal !== undefined) outcomes.push({ identity, status: 'refused', reason: refusal })
    else if (from !== 'log') outcomes.push({ identity, status: null, reason: null })
  }
  const stale = outcomes.filter(({ status }) => status === 'stale')

  await recordOutcomes(sql, id, batch, outcomes)
  await setAside(sql, id, 'stale', neverApplied)
  await removeWaiting(sql, id, released)
  await markEarly(
    sql,
    id,
    early.filter(({ from }) => from === 'backlog'),
  )
  await addWaiting(
    sql,
    id,
    early.filter(({ from }) => from === 'log'),
    true,
  )
  await addWaiting(sql, id, conclusion.backlog, false)
  await writeCursors(sql, id, conclusion.cursors)
  await recordVersions(
    sql,
    id,
    applied.flatMap(({ stream, key, version, fingerprint }) =>
      version ? [{ stream: stream.name, key, version, fingerprint }] : [],
    ),
  )

  const queued = await queueEffects(
    sql,
    registered.app,
    id,
    applied.flatMap((event) => handled.get(event)?.effects ?? []),
  )

  const entries = applied.map((event) => {
    const { stream, key, record, ignored } = event
    return { stream: stream.name, key, record, ignored, refusal: handled.get(event)?.refusal }
  })
  await writeJournal(sql, id, batch, entries, {
    ...passedOver,
    ...delaysOf(applied, Date.now() * 1000),
    stale: stale.length,
    gaps: early.filter(({ from }) => from !== 'early').length,
  })
  // These two rely on the lock that the journal took.
  await addFindings(sql, id, [...findings, ...conclusion.findings])
  return { queues: await changeQueues(sql, registered, conclusion.queues), effects: queued.length }
}

function delaysOf(
  applied: readonly Pending[],
  nowMicros: number,
): Pick<Metered, 'toIngested' | 'toProcessed'> {
  const timed = applied.filter(({ envelope }) => envelope.timeMicros !== undefined)
  return {
    toIngested: tallyDelays(
      timed.map(({ envelope, record }) => record.ingestedMicros - (envelope.timeMicros as number)),
    ),
    toProcessed: tallyDelays(applied.map(({ record }) => nowMicros - record.ingestedMicros)),
  }
}
