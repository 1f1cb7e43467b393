// The tables and statements that a team would write for each subject. Every rival uses these.

import { query } from '../../scripts/postgres.js'
import type { OrderStep, Sale, Sent, Workload } from '../workloads.js'
import type { Run } from './contestant.js'

export type Execute = (text: string, values: unknown[]) => Promise<{ rows: unknown[] }>

interface Subject<Event> {
  tables: string
  /** Gives `target` and `result`. */
  results: string
  applyOne(execute: Execute, event: Event): Promise<unknown>
  applyMany(execute: Execute, events: Event[]): Promise<unknown>
}

const stock: Subject<Sale> = {
  tables: `
    create table movements (sku text collate "C", branch text collate "C", delta numeric, occurred_at timestamptz, source text, id text);
    create index on movements (sku, branch, occurred_at);
    create table levels (sku text collate "C", branch text collate "C", on_hand numeric not null, primary key (sku, branch))`,
  results: `select sku || ' ' || branch as target, trim_scale(on_hand)::text as result from levels`,

  async applyOne(execute, event) {
    await addMovement(execute, event)
    await execute(
      'insert into levels values ($1, $2, $3) on conflict (sku, branch) do update set on_hand = levels.on_hand + $3',
      [event.subject, event.data.branch, event.data.delta],
    )
  },
  applyMany: (execute, events) =>
    execute(
      `with moved as (
         insert into movements
         select * from unnest($1::text[], $2::text[], $3::numeric[], $4::timestamptz[], $5::text[], $6::text[])
         returning sku, branch, delta
       )
       insert into levels select sku, branch, sum(delta) from moved group by 1, 2 order by 1, 2
       on conflict (sku, branch) do update set on_hand = levels.on_hand + excluded.on_hand`,
      columnsOf(events.map(movementOf)),
    ),
}

/** The history doubles as the place where an early step waits: an order is as far as its versions have no gap. */
const advanceOrders = (chosen: string) => `
  insert into orders
  select order_id, string_agg(type, ' ' order by version)
  from (select *, row_number() over (partition by order_id order by version) as place from history where ${chosen}) steps
  where version = place group by order_id
  on conflict (id) do update set path = excluded.path`

const orders: Subject<OrderStep> = {
  tables: `
    create table history (order_id text collate "C", version int, type text, occurred_at timestamptz, primary key (order_id, version));
    create table orders (id text collate "C" primary key, path text not null)`,
  results: 'select id as target, path as result from orders',

  async applyOne(execute, event) {
    await execute('insert into history values ($1, $2, $3, $4)', stepOf(event))
    await execute(advanceOrders('order_id = $1'), [event.subject])
  },
  async applyMany(execute, events) {
    const columns = columnsOf(events.map(stepOf))
    await execute(
      'insert into history select * from unnest($1::text[], $2::int[], $3::text[], $4::timestamptz[])',
      columns,
    )
    await execute(advanceOrders('order_id = any($1)'), [columns[0]])
  },
}

export const SUBJECTS: Record<Workload['subject'], Subject<Sent>> = { stock, orders }

export function movementOf({ subject, data, time, source, id }: Sale): unknown[] {
  return [subject, data.branch, data.delta, time, source, id]
}

export function stepOf({ subject, aggregateversion, type, time }: OrderStep): unknown[] {
  return [subject, aggregateversion, type, time]
}

export function addMovement(execute: Execute, sale: Sale): Promise<unknown> {
  return execute('insert into movements values ($1, $2, $3, $4, $5, $6)', movementOf(sale))
}

/** Applies those of a batch that the inbox does not have. */
export async function applyAllOnce(
  execute: Execute,
  subject: Workload['subject'],
  events: Sent[],
): Promise<void> {
  const { rows } = await execute(
    'insert into inbox select * from unnest($1::text[], $2::text[]) on conflict do nothing returning source, id',
    columnsOf(events.map(({ source, id }) => [source, id])),
  )
  const claimed = new Set((rows as Sent[]).map(({ source, id }) => `${source} ${id}`))
  const fresh = events.filter(({ source, id }) => claimed.delete(`${source} ${id}`))
  if (fresh.length > 0) await SUBJECTS[subject].applyMany(execute, fresh)
}

function columnsOf(rows: unknown[][]): unknown[][] {
  return (rows[0] ?? []).map((_, column) => rows.map((row) => row[column]))
}

export async function createTables(database: string, subject: Workload['subject']): Promise<void> {
  const inbox = 'create table inbox (source text collate "C", id text collate "C", primary key (source, id))'
  await query(database, `${inbox}; ${SUBJECTS[subject].tables}`)
}

export function readResults(database: string, subject: Workload['subject']): ReturnType<Run['finish']> {
  return query(database, SUBJECTS[subject].results)
}
