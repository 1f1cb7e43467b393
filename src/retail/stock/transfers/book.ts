import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../../quantity.js'
import type { Transfer, TransferName, Transfers } from './rules.js'

type Amount = 'quantity' | 'received' | 'damaged' | 'returned'

type TransferRow = Omit<Transfer, Amount> & Record<Amount, string>

export async function loadTransfers(sql: Sql, names: readonly TransferName[]): Promise<Transfer[]> {
  if (names.length === 0) return []
  const rows = await sql<TransferRow>`
    select sku, id, from_branch as "from", to_branch as "to", quantity::text, received::text, damaged::text,
           returned::text, to_micros(sent_at) as "sentAt", steps
    from unnest(${names.map(({ sku }) => sku)}::text[], ${names.map(({ id }) => id)}::text[]) as wanted (s, i),
    lateral (select * from transfers where (sku, id) = (s, i) offset 0) transfer`
  return rows.map((row) => ({
    ...row,
    quantity: fromDecimal(row.quantity),
    received: fromDecimal(row.received),
    damaged: fromDecimal(row.damaged),
    returned: fromDecimal(row.returned),
  }))
}

export async function saveTransfers(sql: Sql, { changed, steps }: Transfers): Promise<void> {
  if (steps.length === 0) return
  const amounts = (name: Amount) => changed.map((transfer) => formatQuantity(transfer[name]))
  await sql`
    insert into transfers (sku, id, from_branch, to_branch, quantity, received, damaged, returned, steps, sent_at)
    select sku, id, from_branch, to_branch, quantity, received, damaged, returned, steps, from_micros(sent)
    from unnest(
      ${changed.map(({ sku }) => sku)}::text[],
      ${changed.map(({ id }) => id)}::text[],
      ${changed.map(({ from }) => from)}::text[],
      ${changed.map(({ to }) => to)}::text[],
      ${amounts('quantity')}::numeric[],
      ${amounts('received')}::numeric[],
      ${amounts('damaged')}::numeric[],
      ${amounts('returned')}::numeric[],
      ${changed.map(({ steps }) => steps)}::int[],
      ${changed.map(({ sentAt }) => sentAt)}::bigint[]
    ) as transfer (sku, id, from_branch, to_branch, quantity, received, damaged, returned, steps, sent)
    on conflict (sku, id) do update
    set (received, damaged, returned, steps) = (excluded.received, excluded.damaged, excluded.returned, excluded.steps)`
  await sql`
    insert into transit (sku, branch, transfer, step, delta, source, event_id, dated_at)
    select sku, branch, transfer, step, delta, source, id, from_micros(dated)
    from unnest(
      ${steps.map(({ transfer }) => transfer.sku)}::text[],
      ${steps.map(({ transfer }) => transfer.to)}::text[],
      ${steps.map(({ transfer }) => transfer.id)}::text[],
      ${steps.map(({ transfer }) => transfer.steps)}::int[],
      ${steps.map(({ delta }) => formatQuantity(delta))}::numeric[],
      ${steps.map(({ event }) => event.source)}::text[],
      ${steps.map(({ event }) => event.id)}::text[],
      ${steps.map(({ datedAt }) => datedAt)}::bigint[]
    ) as step (sku, branch, transfer, step, delta, source, id, dated)`
}
