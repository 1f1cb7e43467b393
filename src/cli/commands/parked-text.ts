import { type Decision, type ParkedKey, quote, type SetAsideRecord, type Timeline } from 'evenkeel'
import { describeRange } from '../../engine/ordering/version.js'
import { type Columns, number, plain, second, short, table } from '../output.js'

export const parkedTables: {
  keys: Columns<ParkedKey>
  decisions: Columns<Decision>
  setAside: Columns<SetAsideRecord>
} = {
  keys: {
    none: 'No key is parked.',
    header: ['CONSUMER', 'KEY', 'REASON', 'WAITING', 'SINCE', 'CAUSE'],
    cells: (parked) => [
      parked.consumer,
      short(parked.key),
      parked.reason,
      number(parked.waiting),
      second(parked.since),
      short(cause(parked)),
    ],
  },
  decisions: {
    none: 'Nothing has been decided.',
    header: ['AT', 'BY', 'CONSUMER', 'KEY', 'WHAT', 'NOTE'],
    cells: ({ at, by, consumer, key, detail, note }) => [
      second(at),
      by,
      consumer,
      key,
      detail,
      short(note ?? ''),
    ],
  },
  setAside: {
    none: 'There are none.',
    header: ['INGESTED', 'CONSUMER', 'KEY', 'SOURCE', 'ID', 'ERROR'],
    cells: ({ ingestedAt, consumer, key, source, id, error }) =>
      [second(ingestedAt), consumer, key, source, id, error].map((cell) => short(cell ?? '')),
  },
}

function cause({ reason, missing, head, error, attempts, retryAt }: ParkedKey): string {
  if (missing) return `waits for ${describeRange(missing)}`
  if (reason === 'reset') return `version ${head?.version} came again with other content`
  if (reason === 'throttled') return 'waits for a worker to give it its turn'
  return `attempt ${attempts} failed${retryAt ? '' : ', the last'}: ${error}`
}

export function describeTimeline({
  stream,
  key,
  parked,
  versions,
  newest,
  events,
  headEvent,
}: Timeline): string {
  const waiting = events.map(({ version, type, source, id, ingestedAt }) => [
    String(version ?? ''),
    type,
    source,
    id,
    second(ingestedAt),
  ])
  const more = (parked?.waiting ?? 0) - events.length
  return [
    plain(`Key ${quote(key)} in stream ${stream} is ${parked ? state(parked) : 'not parked'}.`),
    newest && `Its newest event is from ${newest}.`,
    versions.length > 0 &&
      table(
        versions.map((span) => [span.state, describeRange(span)]),
        2,
      ).trimEnd(),
    waiting.length > 0 && table([['VERSION', 'TYPE', 'SOURCE', 'ID', 'INGESTED'], ...waiting], 5).trimEnd(),
    more > 0 && `And ${number(more)} more.`,
    headEvent && `The head event:\n${plain(headEvent)}`,
  ]
    .filter(Boolean)
    .map((part) => `${part}\n`)
    .join('\n')
}

/** What was decided about one key, and where that left it. */
export function whatNow(decisions: readonly Decision[], parked: readonly ParkedKey[]): string {
  const now =
    parked.length > 0
      ? parked.map((queue) => `The key is now ${state(queue)}.`)
      : ['The key is no longer parked.']
  return [...decisions.map(({ detail }) => detail), ...now].map((line) => `${plain(line)}\n`).join('')
}

function state(parked: ParkedKey): string {
  return `parked as ${parked.reason} since ${second(parked.since)}, with ${number(parked.waiting)} waiting: ${cause(parked).replace(/\.$/, '')}`
}
