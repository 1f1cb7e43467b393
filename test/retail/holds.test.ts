import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { decide } from '#dist/retail/stock/rules'
import { caughtUp, range, statuses } from '../support/notes-app.mjs'
import { serve } from '../support/processes.js'
import {
  count,
  emptyBook,
  everyPage,
  minutesAgo,
  newSku,
  orderEvent,
  orderOf,
  request,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { describePostgres, describeStores, kafkaStore, postgresStore } from '../support/stores.js'

const reserve = (sku, reservation, quantity, ttlSeconds?) =>
  stockEvent('ReservationRequested', sku, { reservation, quantity, ttlSeconds })
const commit = (sku, reservation) => stockEvent('ReservationCommitted', sku, { reservation })

describeStores('Holds', (newStore) => {
  const service = stockService(newStore)
  const send = async (...events) => statuses((await service.post(events, WAIT)).body.results)
  async function settle(...events) {
    await service.post(events)
    await caughtUp(service.engine)
  }
  const stockOf = async (id) => (await service.call(`/v1/orders/${id}`)).body.stock
  const levels = (...skus) => Promise.all(skus.map(async (sku) => (await service.levels(sku)).A))

  test('a reservation expires by an event in the journal, unless it has ended or has no time to live', async () => {
    const sku = newSku()
    await send(request(sku, 10), reserve(sku, 'kept', 1), reserve(sku, 'long', 2, 3600))
    await send(reserve(sku, 'taken', 3, 0.2), commit(sku, 'taken'), reserve(sku, 'brief', 4, 0.3))
    await expect.poll(() => levels(sku)).toEqual(['7/3/0'])
    expect(await send(commit(sku, 'brief'))).toEqual(['refused:reservation-closed'])

    const batches = await service.engine.journal(service.engine.app.consumers[0], { key: sku })
    const types = batches.flatMap(({ entries }) => entries.map(({ record }) => JSON.parse(record.value).type))
    expect(types.filter((type) => type === 'StockReservationExpired')).toHaveLength(2)
    expect(await everyPage(service, `/v1/reservations?sku=${sku}`, 1)).toMatchObject([
      { reservation: 'kept', quantity: '1', expiresAt: null },
      { reservation: 'long', quantity: '2', expiresAt: expect.stringMatching(/Z$/) },
    ])
    expect((await service.call('/v1/status')).body.lag).toBe(0)
  })

  test('an order holds all of its lines, and two of one SKU together, without using a version', async () => {
    const skus = range(12).map(newSku)
    const [id, other] = [randomUUID(), randomUUID()]
    await service.post(skus.map((sku) => request(sku, 5)))
    await settle(orderOf(id, [...skus.map((sku) => [sku, 2]), [skus[0].toLowerCase(), 3]]))
    expect((await service.call(`/v1/orders/${id}`)).body).toMatchObject({ stock: 'reserved', version: 1 })
    expect(await levels(...skus)).toEqual(['5/5/0', ...Array(11).fill('5/2/0')])

    // Each line alone would fit.
    await settle(
      orderOf(other, [
        [skus[1], 2],
        [skus[2], 1],
        [skus[1], 2],
      ]),
    )
    expect(await stockOf(other)).toBe('short')
    expect(await levels(skus[1], skus[2])).toEqual(['5/2/0', '5/2/0'])

    expect(await send(stockEvent('ReservationReleased', skus[0], { reservation: id }))).toEqual([
      'refused:unknown-reservation',
    ])
    await settle(orderEvent(id, 2, 'Cancelled'), orderEvent(other, 2, 'Fulfilled'))
    expect([await stockOf(id), await stockOf(other)]).toEqual(['released', 'shipped'])
    expect(await levels(...skus.slice(0, 3))).toEqual(['5/0/0', '1/0/0', '4/0/0'])
  })

  test.each([
    ['Cancelled', 'released', ['3/0/0', undefined]],
    ['Fulfilled', 'shipped', ['1/0/0', '-1/0/0']],
  ])('an order that is %s before its lines are answered ends %s', async (type, stock, expected) => {
    const [id, stocked, missing] = [randomUUID(), newSku(), newSku()]
    await settle(
      request(stocked, 3),
      orderEvent(id, 2, type),
      orderOf(id, [
        [stocked, 2],
        [missing, 1],
      ]),
    )
    expect(await stockOf(id)).toBe(stock)
    expect(await levels(stocked, missing)).toEqual(expected)
  })

  test('of 30 orders for the same two SKUs, as many as fit are reserved', async () => {
    const skus = [newSku(), newSku()]
    const ids = range(30).map(() => randomUUID())
    await settle(
      ...skus.map((sku) => request(sku, 10)),
      ...ids.map((id, n) =>
        orderOf(id, [
          [skus[n % 2], 1],
          [skus[1 - (n % 2)], 1],
        ]),
      ),
    )
    const states = await Promise.all(ids.map(stockOf))
    expect(states.filter((stock) => stock === 'reserved')).toHaveLength(10)
    expect(await levels(...skus)).toEqual(['10/10/0', '10/10/0'])
  })

  test('a shipment is dated when it happened, so a later count is not lowered again', async () => {
    const [id, sku] = [randomUUID(), newSku()]
    await settle(count(sku, 9, minutesAgo(60)), orderOf(id, [[sku, 2]]))
    await settle(count(sku, 7, minutesAgo(10)), { ...orderEvent(id, 2, 'Fulfilled'), time: minutesAgo(30) })
    expect(await levels(sku)).toEqual(['7/0/0'])
    expect((await service.call(`/v1/movements?sku=${sku}`)).body.items).toMatchObject([
      { quantity: '9' },
      { type: 'OrderLineShipped', delta: '-2', reason: `order ${id}`, absorbed: true },
      { quantity: '7', variance: '0' },
    ])
  })

  test('a shipment that is dated at ingestion comes after a count of that instant', async ({ skip }) => {
    skip(newStore === kafkaStore, 'The broker stamps each topic apart, so one request is not one instant.')
    const [id, sku] = [randomUUID(), newSku()]
    await settle(request(sku, 10), orderOf(id, [[sku, 4]]))
    await settle(count(sku, 10, minutesAgo(-0.5)), { ...orderEvent(id, 2, 'Fulfilled'), time: undefined })
    expect(await levels(sku)).toEqual(['6/0/0'])
  })

  test('an order with a date that was never set reserves and ships', async () => {
    const [id, sku, time] = [randomUUID(), newSku(), '0000-01-01T00:00:00+03:30']
    await settle(
      request(sku, 10),
      { ...orderOf(id, [[sku, 4]]), time },
      { ...orderEvent(id, 2, 'Fulfilled'), time },
    )
    expect(await levels(sku)).toEqual(['6/0/0'])
  })

  test('lines that add up past the limit of one quantity are short, and park nothing', async () => {
    const [id, sku] = [randomUUID(), newSku()]
    await settle(
      orderOf(id, [
        [sku, 9e11],
        [sku, 9e11],
      ]),
    )
    expect(await stockOf(id)).toBe('short')
  })

  test('a level as of a time has the holds and the transit of that time', async () => {
    const sku = newSku()
    const transfer = (type, data) => stockEvent(`Transfer${type}`, sku, { transfer: 't', ...data })
    await send(request(sku, 10))
    await send(reserve(sku, 'r', 3), transfer('Requested', { from: 'a', to: 'b', quantity: 5 }))
    await send(commit(sku, 'r'), transfer('Received', { quantity: 3, damaged: 1 }))
    const { items } = (await service.call(`/v1/movements?sku=${sku}&branch=A`)).body
    expect(await Promise.all(items.map(({ time }) => service.levels(sku, `&asOf=${time}`)))).toEqual([
      { A: '10/0/0', B: '0/0/0' },
      { A: '5/3/0', B: '0/0/5' },
      { A: '2/0/0', B: '3/0/1' },
    ])
    expect((await service.call(`/v1/transfers?sku=${sku}&open=true&branch=b`)).body.items).toMatchObject([
      {
        transfer: 't',
        from: 'A',
        to: 'B',
        quantity: '5',
        received: '3',
        damaged: '1',
        inTransit: '1',
        returned: '0',
      },
    ])
  })

  test.each([
    ['StockReservationExpired', { reservation: 'r' }, 'type'],
    ['OrderLineShipped', { order: 'o', quantity: '1' }, 'type'],
    ['OrderLineReserved', { sku: 'S' }, 'type'],
    ['StockReservationRequested', { reservation: 'r', quantity: 0 }, 'data.quantity'],
    ['StockReservationRequested', { reservation: 'r', quantity: 1, ttlSeconds: 0 }, 'data.ttlSeconds'],
    ['StockReservationRequested', { reservation: 'a\0', quantity: 1 }, 'data.reservation'],
    ['StockTransferRequested', { transfer: 't', from: 'a', to: ' A', quantity: 1 }, 'data.to'],
    ['StockTransferReceived', { transfer: 't', quantity: 1, damaged: -1 }, 'data.damaged'],
  ])('%s with %j is turned away', async (type, data, field) => {
    expect(await service.post(stockEvent('', 'S', data, { type }))).toMatchObject({
      status: 400,
      body: { field },
    })
  })
})

describePostgres('Holds while no worker runs', () => {
  test('a commit that was acknowledged in time is not overtaken by the expiry', async () => {
    const store = await postgresStore()
    const node = await serve({ ...store, role: 'http' })
    const backlog = range(3000).map(() => request('TEA', 1))
    await node.post([request('TEA', 5), reserve('TEA', 'r', 5, 0.001), ...backlog, commit('TEA', 'r')])
    await serve({ ...store, role: 'worker' })
    await node.call('/v1/status', { headers: WAIT })
    expect((await node.call('/v1/stock')).body.items).toMatchObject([{ onHand: '3000', reserved: '0' }])
  })
})

test("a release that overtakes its order's request, as after a change of partitions, leaves no hold", () => {
  const event = (type, data) => ({
    type,
    key: 'S',
    data,
    attributes: {},
    micros: { occurred: 1, ingested: 1 },
  })
  const line = { branch: 'A', order: 'o', quantity: 1n }
  const events = [
    event('StockAdjustmentRequested', { branch: 'A', delta: 5n }),
    event('OrderLineReleased', line),
    event('OrderLineRequested', line),
  ]
  const { ledger } = decide(events, emptyBook())
  expect(ledger.changedLevels).toMatchObject([{ onHand: 5n, reserved: 0n }])
})
