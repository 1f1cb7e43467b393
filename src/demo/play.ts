import { flush, type Post } from '../client/sender.js'
import { Spool } from '../client/spool.js'
import { ApiError, type CallOptions, overNetwork, readAnswer, toRequest } from '../client/transport.js'
import { groupBy } from '../engine/group-by.js'
import type { Audit, NewAccessKey, Status } from '../index.js'
import type { OrderView } from '../retail/orders/views.js'
import type { StockLevel } from '../retail/stock/levels.js'
import type { Page } from '../server/paging.js'
import { type Chain, type Delivery, HOT_SKU, ROUNDS } from './chain.js'
import { tallyOf } from './tally.js'

const SENDERS_AT_ONCE = 100
const EVENTS_A_REQUEST = 50

export interface Stage {
  url: string
  /** The admin's. */
  token: string
  spool: string
  signal: AbortSignal
  onProgress(sent: number, total: number): void
}

export interface Verdict {
  levels: number
  orders: number
  /** The hot SKU's requests that were granted. */
  sold: number
  /** The offline branch's events that waited on disk. */
  spooled: number
  parked: number
  mismatches: string[]
}

/** Sends the chain's day over HTTP, each branch with its own key, and checks the result against the tally. */
export async function play(
  chain: Chain,
  { url, token: admin, signal, onProgress, ...stage }: Stage,
): Promise<Verdict> {
  async function call<Body>(path: string, options: CallOptions = {}, token = admin): Promise<Body> {
    signal.throwIfAborted()
    return readAnswer(await overNetwork(url)(toRequest(token, path, options)))
  }
  async function all<Item>(path: string, query = {}): Promise<Item[]> {
    const items: Item[] = []
    for (let after: string | null | undefined; after !== null; ) {
      const page: Page<Item> = await call(path, { query: { ...query, after, limit: '1000' } })
      items.push(...page.items)
      after = page.next
    }
    return items
  }
  const settle = async () => {
    while ((await call<Status>('status', { waitSeconds: 5 })).lag > 0);
  }

  const { keys } = await call<{ keys: NewAccessKey[] }>('keys', {
    body: JSON.stringify({ scopes: chain.branches }),
  })
  const tokens = new Map<string | null | undefined, string>(keys.map(({ scope, token }) => [scope, token]))
  const postAs =
    (sender: string | undefined): Post =>
    (body) =>
      call('events', { body }, tokens.get(sender))
  const spool = new Spool(stage.spool)
  const noLink: Post = () => Promise.reject(new ApiError('unreachable', 'The link is down.'))

  let sent = 0
  async function deliver(deliveries: readonly Delivery[]): Promise<void> {
    const sender = deliveries[0]?.sender
    const lines = deliveries.map(({ event }) => JSON.stringify(event))
    if (sender === chain.offline) await spool.append(lines).then(() => flush(spool, noLink).catch(() => {}))
    else await postAs(sender)(`[${lines.join()}]`)
    sent += lines.length
    onProgress(sent, chain.deliveries.length)
  }

  for (let round = 0; round <= ROUNDS + 1; round++) {
    const due = chain.deliveries.filter((delivery) => delivery.round === round)
    const requests = [...groupBy(due, ({ sender }) => sender ?? '').values()].flatMap(inRequests).values()
    await Promise.all(
      Array.from({ length: SENDERS_AT_ONCE }, async () => {
        for (const request of requests) await deliver(request)
      }),
    )
  }
  const { sent: spooled } = await flush(spool, postAs(chain.offline))
  await settle()

  const tally = tallyOf(chain.events)
  const mismatches: string[] = []
  const compare = (what: string, found: unknown, expected: unknown) => {
    const [a, b] = [JSON.stringify(found), JSON.stringify(expected)]
    if (a !== b) mismatches.push(`${what}: ${a}, where the tally has ${b}.`)
  }
  const levels = await all<StockLevel>('stock')
  compare('Levels', levels.length, tally.levels.size)
  for (const { sku, branch, onHand, reserved, inTransit } of levels) {
    const found = { onHand: Number(onHand), reserved: Number(reserved), inTransit: Number(inTransit) }
    compare(`${sku} at ${branch}`, found, tally.levels.get(`${sku} ${branch}`))
  }
  for (const [id, expected] of tally.orders) {
    const { status, stock } = await call<OrderView>(`orders/${id}`)
    compare(`Order ${id}`, `${status} ${stock}`, expected)
  }
  const parked = (await all<{ key: string }>('parked')).map(({ key }) => key)
  compare('Parked', parked, [chain.stuckOrder])
  for (const { mismatches: found } of (await call<Audit>('audit')).consumers)
    mismatches.push(...found.map(({ message }) => message))
  const sold = (await all<{ delta: string }>('movements', { sku: HOT_SKU })).filter(
    ({ delta }) => delta === '-1',
  ).length
  return {
    levels: levels.length,
    orders: tally.orders.size,
    sold,
    spooled,
    parked: parked.length,
    mismatches,
  }
}

function inRequests(deliveries: Delivery[]): Delivery[][] {
  return Array.from({ length: Math.ceil(deliveries.length / EVENTS_A_REQUEST) }, (_, index) =>
    deliveries.slice(index * EVENTS_A_REQUEST, (index + 1) * EVENTS_A_REQUEST),
  )
}
