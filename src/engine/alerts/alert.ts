import type { SetAsideKind } from '../consumer/set-aside.js'
import { describeEvent, quote } from '../event/text.js'
import type { Loss } from '../losses/records.js'
import { describeRange } from '../ordering/version.js'
import type { ParkedKey, WaitingEvent } from '../parking/listing.js'

/** Something that an operator should look at. It is listed in the status for as long as it holds. */
export interface Alert {
  /** A stable name, such as `negative-stock`. */
  kind: string
  message: string
  /** What it is about: a key, a branch. */
  subject?: string
  count?: number
}

export interface RaisedAlert extends Alert {
  consumer: string
}

/** Of each kind, this many keys get an alert of their own. One more alert counts the rest. */
export const NAMED_KEYS = 20

/** The alerts for `total` keys that are parked for one reason, of which `named` are the first. */
export function parkedAlerts(named: readonly ParkedKey[], total: number): Alert[] {
  const alerts: Alert[] = named.map((parked) => ({
    kind: parked.reason,
    subject: parked.key,
    count: parked.waiting,
    message: `Key ${quote(parked.key)} of stream ${parked.stream} has been parked since ${parked.since}. ${trouble(parked)}`,
  }))
  const kind = named[0]?.reason
  const count = total - named.length
  return kind && count > 0
    ? [...alerts, { kind, count, message: `Further keys parked as ${kind}: ${count}.` }]
    : alerts
}

/** What is wrong with a parked key, in a sentence. */
function trouble({ head, missing, reason, attempts, error }: ParkedKey): string {
  if (missing) return `It waits for ${describeRange(missing)}.`
  const event = head as WaitingEvent
  if (reason === 'reset')
    return `${describeEvent(event)} reuses version ${event.version} for other content, so the producer may have reset its versions.`
  return `${describeEvent(event)} failed ${attempts === 1 ? 'once' : `${attempts} times`}: ${error}`
}

/** How many records of one kind were set aside, with the latest. */
export interface SetAsideSum {
  kind: Exclude<SetAsideKind, 'discarded'>
  count: number
  key: string | null
  source: string | null
  id: string | null
  error: string | null
}

const WHAT: Record<SetAsideSum['kind'], string> = {
  conflict: 'Events that reused an identity for other content',
  stale: 'Events whose version had been passed over',
  'dead-letter': 'Records that could not be read',
}

export function setAsideAlert({ kind, count, key, source, id, error }: SetAsideSum, when: string): Alert {
  const name =
    id === null ? '' : ` ${quote(id)} from ${quote(source)}${key === null ? '' : ` for ${quote(key)}`}`
  const latest = `The latest${name && ' is'}${name}${error === null ? '.' : `: ${error}`}`
  return { kind, count, message: `${WHAT[kind]} ${when}: ${count}. They are kept, not applied. ${latest}` }
}

export type LossNotice = Pick<Loss, 'topic' | 'detail' | 'waiting'>

/** One alert for the losses of each kind of consequence, since retention may pass many partitions at once. */
export function lossAlerts(consumer: string, losses: readonly LossNotice[]): Alert[] {
  return [true, false].flatMap((waiting) => {
    const [latest, ...others] = losses.filter((loss) => loss.waiting === waiting)
    if (!latest) return []
    const more = others.length > 0 ? ` Further losses like it: ${others.length}.` : ''
    const next = waiting ? ` Reading there has stopped until "evenkeel losses accept ${consumer}".` : ''
    const message = `${latest.detail}${more}${next}`
    return {
      kind: waiting ? 'lost-records' : 'possible-loss',
      subject: latest.topic,
      count: others.length + 1,
      message,
    }
  })
}
