import { type Alert, formatTime, type Sql } from 'evenkeel'
import type { Signal } from './signals.js'

/** A branch that has been silent for this much longer is taken to have closed. */
const GIVE_UP_AFTER_DAYS = 30
const NAMED_BRANCHES = 20

interface Row extends Omit<Signal, 'second'> {
  micros: number
  total: number
}

const ALERTS: Record<Signal['kind'], { kind: string; say(row: Row): string }> = {
  heard: {
    kind: 'silent-branch',
    say: ({ micros }) => `has not been heard from since ${formatTime(micros)}. Check its link and its spool.`,
  },
  late: {
    kind: 'late-movements',
    say: ({ sku }) =>
      `sent movements over 7 days old, most recently for ${sku}. They count on their own dates.`,
  },
  'wrong-clock': {
    kind: 'wrong-clock',
    say: ({ sku }) => `sent events dated over 60 s ahead, most recently for ${sku}. Check its clock.`,
  },
}

/** A flag is an alert for a day after it last came in. Of each kind the latest are named, and one alert counts the rest. */
export async function branchAlerts(sql: Sql, silentAfterHours: number): Promise<Alert[]> {
  const rows = await sql<Row>`
    select branch, kind, sku, to_micros(at) as micros, total from (
      select *, count(*) over (partition by kind)::int as total,
             row_number() over (partition by kind order by at desc, branch) as place
      from signals, lateral (select now() - ${silentAfterHours} * interval '1 hour' as silent) limits
      where case kind when 'heard' then at between silent - ${GIVE_UP_AFTER_DAYS} * interval '1 day' and silent
                      else at > now() - interval '1 day' end
    ) raised
    where place <= ${NAMED_BRANCHES} order by branch, kind`
  const named = rows.map((row) => {
    const { kind, say } = ALERTS[row.kind]
    return { kind, subject: row.branch, message: `Branch ${row.branch} ${say(row)}` }
  })
  const totals = new Map(rows.map(({ kind, total }) => [ALERTS[kind].kind, total - NAMED_BRANCHES]))
  const rest = [...totals]
    .filter(([, count]) => count > 0)
    .map(([kind, count]) => ({
      kind,
      count,
      message: `Further branches: ${count}. /v1/branches lists them.`,
    }))
  return [...named, ...rest]
}
