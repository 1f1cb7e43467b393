import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { range } from '../support/notes-app.mjs'
import {
  count,
  everyPage,
  keysFor,
  minutesAgo,
  movement,
  newSku,
  orderEvent,
  orderOf,
  product,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { anyStore } from '../support/stores.js'

const service = stockService(anyStore)

describe('A search of the levels', () => {
  beforeAll(async () => {
    const level = (sku, branch, delta) =>
      stockEvent('MovementRecorded', sku, { branch, delta }, { time: minutesAgo(1) })
    await service.post(
      [
        product('TEA-1', 'Trà Đen 100%', 5),
        product('X-2', 'چای\u200cهای کیسه‌ای ۲۵', 0),
        product('UNSTOCKED', 'Green tea', 5),
        ...[
          ['TEA-1', 'A', 5],
          ['TEA-1', 'YORK', 6],
          ['X-2', 'A', -1],
          ['TEAPOT', 'A', 1],
          ['Z', 'TEA', 1],
          ['Z', 'YORK', -3],
        ].map((one) => level(...one)),
      ],
      WAIT,
    )
  })

  test.each([
    ['text=tea', 'TEA-1 A, TEA-1 YORK, TEAPOT A, Z TEA'],
    ['text=DEN tra', 'TEA-1 A, TEA-1 YORK'],
    ['text=چاي كيسه 25', 'X-2 A'],
    ['text=york', 'TEA-1 YORK, Z YORK'],
    ['text=%25', 'TEA-1 A, TEA-1 YORK'],
    ['text=_', ''],
    ["text=' or true --", ''],
    ['text=tea&branch=york', 'TEA-1 YORK'],
    ['only=negative', 'X-2 A, Z YORK'],
    ['only=low', 'TEA-1 A, X-2 A'],
    ['only=low&branch=york', ''],
    ['only=low&text=tra', 'TEA-1 A'],
  ])('for %s finds %s', async (query, expected) => {
    const found = await everyPage(service, `/v1/stock/search?${query}`, 1)
    expect(found.map(({ sku, branch }) => `${sku} ${branch}`).join(', ')).toBe(expected)
  })

  test("by a branch's key stays within the branch", async () => {
    const [key] = await keysFor(service, 'YORK')
    expect(await everyPage(key, '/v1/stock/search?text=tea')).toMatchObject([
      { branch: 'YORK', name: 'Trà Đen 100%', low: false },
    ])
    for (const path of ['stock/search?', 'stock/course?sku=Z&', 'orders?'])
      expect((await key.call(`/v1/${path}branch=A`)).status).toBe(403)
  })
})

test("a level's course agrees with its level as of each time, and its history reads the same both ways", async () => {
  const entries = fc.uniqueArray(
    fc.record({ minutes: fc.integer({ min: 1, max: 99 }), counted: fc.boolean(), quantity: fc.nat(9) }),
    {
      selector: ({ minutes }) => minutes,
      maxLength: 8,
    },
  )
  const agrees = fc.asyncProperty(entries, async (given) => {
    const sku = newSku()
    await service.post(
      given.map(({ minutes, counted, quantity }) =>
        (counted ? count : movement)(sku, counted ? quantity : -quantity - 0.5, minutesAgo(minutes)),
      ),
      WAIT,
    )
    const { points } = (await service.call(`/v1/stock/course?sku=${sku}&branch=A`)).body
    expect(points.map(({ counted }) => counted)).toEqual(
      given.toSorted((a, b) => b.minutes - a.minutes).map(({ counted }) => counted),
    )
    for (const { time, onHand } of points)
      expect(await service.onHand(sku, `&asOf=${time}`)).toEqual({ A: onHand })
    const history = `/v1/movements?sku=${sku}`
    expect(await everyPage(service, `${history}&newest=true`)).toEqual(
      (await everyPage(service, history)).reverse(),
    )
  })
  await fc.assert(agrees, { seed: 8, numRuns: 20 })
})

test("a long history's course starts from what was on hand by then", async () => {
  const sku = newSku()
  await service.post([count(sku, 5000, minutesAgo(9)), ...range(2100).map(() => movement(sku, -1))], WAIT)
  const { points, more } = (await service.call(`/v1/stock/course?sku=${sku}&branch=A`)).body
  expect([more, points.length, points[0].onHand, points.at(-1).onHand]).toEqual([true, 2000, '4899', '2900'])
})

test('orders are listed newest first, and by status', async () => {
  const orders = ['a', 'b', 'c'].map((id, index) => ({
    ...orderOf(id, [['S', '1.50']]),
    time: minutesAgo(index === 1 ? 9 : 5 - index),
  }))
  await service.post([...orders, orderEvent('a', 2, 'Paid')], WAIT)
  expect((await everyPage(service, '/v1/orders', 1)).map(({ id }) => id)).toEqual(['c', 'a', 'b'])
  expect(await everyPage(service, '/v1/orders?status=paid')).toMatchObject([
    { id: 'a', version: 2, lines: [{ sku: 'S', quantity: '1.5' }] },
  ])
})

test('a branch is listed as silent only after that long', async () => {
  await service.post(movement(newSku(), 1), WAIT)
  expect(await everyPage(service, '/v1/branches?branch=A&silentHours=1')).toEqual([])
  expect(await everyPage(service, '/v1/branches?branch=A&silentHours=0.0000001')).toMatchObject([
    { branch: 'A' },
  ])
})
