import { type Difference, quote, type Replay } from 'evenkeel'
import { asTable, number, plain, second, short } from '../output.js'

export const asReplayTable = asTable<Replay>({
  none: 'There is no replay.',
  header: ['CONSUMER', 'NAME', 'STATE', 'SCHEMA', 'EVENTS', 'BEHIND', 'BLOCKED', 'DIFFERENCES'],
  cells: ({ consumer, name, state, schema, events, total, effectsBlocked, differences }) => {
    const behind = state === 'live' ? 0 : total === null ? null : total - events
    return [
      consumer,
      name,
      state,
      schema,
      ...[events, behind, effectsBlocked, differences].map((count) => (count === null ? '' : number(count))),
    ]
  },
  textColumns: 4,
})

/** A row on both sides shows only the columns that differ. */
export const asDifferenceTable = asTable<Difference>({
  none: 'No row differs.',
  header: ['TABLE', 'ROW', 'LIVE', 'REPLAY'],
  cells: ({ table, key, live, replay }) => {
    const side = (own: Difference['live'], other: Difference['live']) => {
      if (!own) return 'no row'
      const differing = Object.entries(own).filter(
        ([column, value]) => !Object.hasOwn(key, column) && value !== other?.[column],
      )
      return differing.map(([column, value]) => `${column}=${value}`).join(' ') || 'a row'
    }
    return [table, Object.values(key).join(', '), side(live, replay), side(replay, live)].map(short)
  },
})

export function describeReplay(replay: Replay, first: Difference[]): string {
  const {
    consumer,
    name,
    schema,
    state,
    events,
    total,
    keys,
    perSecond,
    otherOutcomes,
    comparison,
    error,
    promoted,
  } = replay
  const signed = state === 'live' && promoted ? ` since ${second(promoted.at)}, by ${promoted.by}` : ''
  const unfinished = total !== null && state !== 'ready' && state !== 'live'
  const lines = [
    `Replay ${name} of ${consumer} is ${state}${signed}, in the schema ${schema}.`,
    error,
    keys && `Keys: ${short(keys.map(quote).join(', '))}`,
    `Events: ${number(events)}${unfinished ? ` of ${number(total)}` : ''}${perSecond ? `, at ${number(Math.round(perSecond))} a second` : ''}.`,
    `Effects blocked: ${byName(replay.blocked)}.`,
    replay.effects === 'unsent' && `Effects queued: ${byName(replay.queued)}.`,
    otherOutcomes > 0 &&
      `Events with another outcome than their senders were told: ${number(otherOutcomes)}.`,
    comparison &&
      `Rows that ${state === 'live' ? 'differed' : 'differ'} from live at position ${number(comparison.position)}: ${byName(Object.fromEntries(comparison.tables.map(({ table, differences }) => [table, differences])))}.`,
    ...(comparison?.notes ?? []),
    replay.mixed &&
      'It has changed hands between processes that may have different code. If they do, its rows are a mix: start it anew.',
  ]
  const summary = lines.flatMap((line) => (line ? `${plain(line)}\n` : [])).join('')
  if (state === 'live' || first.length === 0) return summary
  const more =
    first.length < (replay.differences ?? 0)
      ? `\nFor more: evenkeel replay differences ${consumer} ${name}\n`
      : ''
  return `${summary}\n${asDifferenceTable(first, { first: true, last: true })}${more}`
}

/** Such as `5 (email 2, webhook 3)`. */
function byName(counts: Record<string, number>): string {
  const some = Object.entries(counts)
    .filter(([, count]) => count > 0)
    .sort()
  const sum = number(some.reduce((total, [, count]) => total + count, 0))
  return some.length === 0
    ? sum
    : `${sum} (${some.map(([name, count]) => `${name} ${number(count)}`).join(', ')})`
}
