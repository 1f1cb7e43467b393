import { expect, test } from 'vitest'
import { evenkeel, flags, serve, TOKEN } from '../support/processes.js'
import { movement, request, WAIT } from '../support/retail.js'
import { describeIn, embeddedStore } from '../support/stores.js'

const json = async (args, options) => JSON.parse((await evenkeel([...args, '--json'], options)).stdout)

describeIn('postgresql', 'migrate', (newStore) => {
  test('sets a store up once', async () => {
    const store = flags(await newStore())
    expect(await json(['migrate', ...store])).toEqual({
      migrated: ['evenkeel 1 engine', 'stock 1 ledger', 'orders 1 orders', 'products 1 products'],
    })
    expect(await json(['migrate', ...store])).toEqual({ migrated: [] })
    expect(await json(['status', ...store])).toMatchObject({ lag: 0, parked: 0, alerts: [] })
    expect(await json(['stock', ...store])).toEqual([])
  })
})

test('a command finds the server by its URL or by its data directory, and does without one once it is killed', async () => {
  const store = await embeddedStore()
  const server = await serve(store)
  await server.post(
    Array.from({ length: 2001 }, (_, index) => request(`SKU-${index}`, 1)),
    WAIT,
  )

  expect(await json(['stock', ...flags(store)])).toHaveLength(2001)
  const env = {
    EVENKEEL_URL: server.url,
    EVENKEEL_TOKEN: TOKEN,
    EVENKEEL_SKU: 'sku-7',
    EVENKEEL_CSV: 'false',
  }
  expect(await json(['stock'], { env })).toMatchObject([{ sku: 'SKU-7', onHand: '1' }])
  expect(await evenkeel(['status', '--token', 'wrong'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not valid'),
  })

  await server.kill()
  expect(await json(['status', ...flags(store)])).toMatchObject({
    consumers: [{ applied: 2001, workers: 0 }, { name: 'orders' }, { name: 'products' }],
  })
})

test('stock prints a table, levels as of a time, and CSV in which no code is a formula', async () => {
  const store = await embeddedStore()
  const server = await serve(store)
  await server.post(
    [movement('=1+1', -2, '2026-03-01T10:00:00Z'), movement('=1+1', -3, '2026-03-02T10:00:00Z')],
    WAIT,
  )
  const stock = async (...args) => (await evenkeel(['stock', ...flags(store), ...args])).stdout

  expect(await stock('--as-of', '2026-03-01T12:00:00+01:00')).toBe(
    'SKU   BRANCH  ON HAND  RESERVED  AVAILABLE  IN TRANSIT\n=1+1  A            -2         0         -2           0\n',
  )
  expect(await stock('--csv')).toBe(
    "\uFEFFsku,branch,onHand,reserved,available,inTransit\n'=1+1,A,-5,0,-5,0\n",
  )
})
