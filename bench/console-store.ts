import { type CloudEvent, DeliveryError, startEngine } from 'evenkeel'
import { productOf } from '#dist/demo/products'
import { retailApp } from '#dist/retail/app'
import { query } from '../scripts/postgres.js'
import { whole } from './figures.js'
import { publish } from './publish.js'
import { WORKLOADS } from './workloads.js'

const PRODUCTS = 20_000
/** So that one level has a long history, with no count to cut it short. */
const HOT_SHARE = 0.1

const quiet = { info() {}, warn() {}, error() {} }

/** Fills a store through the engine, and says what it holds. */
export async function fillForConsole(database: string, movements: number, parked: number): Promise<string> {
  const failing = () => Promise.reject(new DeliveryError('The receiver is gone.', { final: true }))
  const engine = await startEngine(retailApp, { database, logger: quiet, effects: { webhook: failing } })
  const event = (id: string, type: string, subject: string, data: object, more = {}): CloudEvent => ({
    source: '/warehouse',
    id,
    type,
    subject,
    data,
    ...more,
  })
  const orders = Math.ceil(parked / 5)

  await publish(engine, PRODUCTS, (n) =>
    event(`product-${n}`, 'ProductUpdated', `SKU-${n}`, { ...productOf(n), reorderLevel: 0 }),
  )
  const records = Array.from(WORKLOADS.even.events(Math.ceil(movements * (1 - HOT_SHARE))), (sale) =>
    JSON.stringify(sale),
  )
  const hot = Math.ceil(movements * HOT_SHARE)
  const hotEvery = Math.floor((records.length + hot) / hot)
  await publish(engine, records.length + hot, (n) =>
    n % hotEvery === 0 && n / hotEvery < hot
      ? event(
          `hot-${n / hotEvery}`,
          'StockMovementRecorded',
          'HOT',
          { branch: 'WAREHOUSE', delta: 1 },
          { time: new Date() },
        )
      : (records.pop() as string),
  )
  await publish(engine, Math.min(hot, 10_000), (n) =>
    event(`transfer-${n}`, 'StockTransferRequested', 'HOT', {
      transfer: `T-${n}`,
      from: 'WAREHOUSE',
      to: `B${n % 1200}`,
      quantity: 0.5,
    }),
  )
  await publish(engine, orders, (n) =>
    event(
      `order-${n}`,
      'OrderCreated',
      `WEB-${n}`,
      { branch: 'B1', lines: [{ sku: `SKU-${n % 1000}`, quantity: 1 }] },
      { aggregateversion: 1 },
    ),
  )
  await publish(engine, parked + 1, (n) =>
    event(`stuck-${n}`, 'OrderPaid', `STUCK-${n}`, {}, { aggregateversion: 2 }),
  )
  await engine.catchUp({ waitMs: 3600_000 })
  await engine.parked.decide('skip', { consumer: 'orders', key: 'STUCK-0', by: 'bench', waitMs: 60_000 })
  await engine.replays.get(await engine.replays.start('orders', { into: 'check' }), { waitMs: 3600_000 })
  const status = await engine.status()
  await engine.stop()

  const [found] = await query(
    database,
    `select (select count(*) from evenkeel_stock.entries) as movements, (select count(*) from evenkeel_stock.levels) as levels,
            (select count(*) from evenkeel.effects) as effects`,
  )
  if (Number(found?.movements) < movements || status.parked !== parked)
    throw new Error(`The store is too small: ${JSON.stringify(found)}`)
  const counts = { ...found, 'parked keys': status.parked, products: PRODUCTS, orders }
  return Object.entries(counts)
    .map(([name, count]) => `${whole(Number(count))} ${name}`)
    .join(', ')
}
