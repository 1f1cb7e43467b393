// Random trading among three branches, with servers killed meanwhile, against what must hold whatever the interleaving.

import { randomUUID } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { range } from '../support/notes-app.mjs'
import { serve } from '../support/processes.js'
import { everyPage, orderEvent, orderOf, stockEvent, WAIT } from '../support/retail.js'
import { describeIn } from '../support/stores.js'

const BRANCHES = ['A', 'B', 'C']
const SKUS = ['X', 'Y', 'Z']
const OPENING = 12
const WORLDS = 40
const ROUNDS = 6

const branch = fc.constantFrom(...BRANCHES)
const sku = fc.constantFrom(...SKUS)
const quantity = fc.integer({ min: 1, max: 7 })
const round = fc.nat(ROUNDS - 1)
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined })

// Each story is some events with the round in which each is sent, which need not be the sensible one.
const sale = fc.tuple(sku, branch, quantity, round).map(([sku, branch, quantity, round]) => (world) => [
  [round, stockEvent('AdjustmentRequested', world + sku, { branch, delta: -quantity })],
])
const hold = fc
  .tuple(
    sku,
    branch,
    quantity,
    fc.constantFrom(undefined, 0.001, 0.5),
    fc.array(fc.tuple(round, maybe(quantity), fc.boolean()), { maxLength: 2 }),
  )
  .map(([sku, branch, quantity, ttlSeconds, ends]) => (world, reservation) => [
    [1, stockEvent('ReservationRequested', world + sku, { branch, reservation, quantity, ttlSeconds })],
    ...ends.map(([round, quantity, commits]) => [
      round,
      stockEvent(commits ? 'ReservationCommitted' : 'ReservationReleased', world + sku, {
        branch,
        reservation,
        quantity,
      }),
    ]),
  ])
const transfer = fc
  .tuple(
    sku,
    fc.shuffledSubarray(BRANCHES, { minLength: 2 }),
    quantity,
    fc.nat(2),
    fc.array(fc.tuple(round, fc.nat(3), fc.nat(1)), { maxLength: 3 }),
    maybe(round),
  )
  .map(([sku, [from, to], quantity, round, receipts, cancelled]) => (world, transfer) => [
    [round, stockEvent('TransferRequested', world + sku, { transfer, from, to, quantity })],
    ...receipts.map(([round, quantity, damaged]) => [
      round,
      stockEvent('TransferReceived', world + sku, { transfer, quantity, damaged }),
    ]),
    ...(cancelled === undefined
      ? []
      : [[cancelled, stockEvent('TransferCancelled', world + sku, { transfer })]]),
  ])
const order = (endings) =>
  fc
    .tuple(
      branch,
      fc.array(fc.tuple(sku, quantity), { minLength: 1, maxLength: 4 }),
      round,
      fc.array(fc.tuple(round, fc.constantFrom(...endings)), { maxLength: 2 }),
    )
    .map(([branch, lines, round, steps]) => (world, id) => [
      [
        round,
        orderOf(
          id,
          lines.map(([sku, quantity]) => [world + sku, quantity]),
          branch,
        ),
      ],
      ...steps.map(([round, type], index) => [round, orderEvent(id, index + 2, type)]),
    ])

/** Fulfilling may take what is not there, so only worlds without it can show that nothing is granted twice. */
function makeWorlds() {
  return [
    ['Paid', 'Cancelled'],
    ['Paid', 'Cancelled', 'Fulfilled'],
  ].flatMap((endings, kind) => {
    const stories = fc.array(fc.oneof(sale, hold, transfer, order(endings), order(endings)), {
      minLength: 10,
      maxLength: 25,
    })
    return fc.sample(stories, { seed: 2027 + kind, numRuns: WORLDS / 2 }).map((told, number) => {
      const name = `W${kind}${number}-`
      return { name, strict: kind === 0, sends: told.flatMap((story) => story(name, randomUUID())) }
    })
  })
}

const sum = (items, of) => items.reduce((total, item) => total + Number(of(item)), 0)

describeIn(
  'postgresql',
  'Holds, transfers and orders, shuffled, repeated and cut off by kill -9',
  (newStore) => {
    test('conserve units, grant no more than there is, leave no hold behind, and replay to the same rows', async () => {
      const store = await newStore()
      const worlds = makeWorlds()
      const sentIn = (wanted) =>
        worlds.flatMap(({ sends }) => sends.filter(([round]) => round === wanted).map(([, event]) => event))
      let server = await serve(store)
      const opening = worlds.flatMap(({ name }) =>
        SKUS.flatMap((sku) =>
          BRANCHES.map((branch) => stockEvent('AdjustmentRequested', name + sku, { branch, delta: OPENING })),
        ),
      )
      await server.post(opening, WAIT)

      const overdrawn = async () =>
        (await everyPage(server, '/v1/stock', 1000)).filter(
          ({ sku, available }) => sku.startsWith('W0') && Number(available) < 0,
        )
      for (const round of range(ROUNDS)) {
        // Once its own events are settled, what they published is still under way.
        expect((await server.post([...sentIn(round), ...sentIn(round - 1)], WAIT)).status).toBe(200)
        if (round === 1 || round === 3) {
          await server.kill()
          server = await serve(store)
        }
        expect(await overdrawn()).toEqual([])
      }
      await expect
        .poll(async () => (await server.call('/v1/status')).body)
        .toSatisfy(({ lag, effects }) => lag === 0 && effects.every(({ waiting }) => waiting === 0))
      expect(await overdrawn()).toEqual([])

      const events = range(ROUNDS).flatMap(sentIn)
      const { results } = (await server.post(events, WAIT)).body
      const applied = events.filter((_, index) => results[index].status === 'applied')
      const ofType = (type, sku?) =>
        applied.filter((event) => event.type === type && (sku ?? event.subject) === event.subject)
      const orders = await Promise.all(
        ofType('OrderCreated').map(async ({ subject, data }) => ({
          ...data,
          ...(await server.call(`/v1/orders/${subject}`)).body,
        })),
      )
      const linesOf = (stock, sku) =>
        orders
          .filter((order) => order.stock === stock)
          .flatMap(({ branch, lines }) =>
            lines.filter((line) => line.sku === sku).map((line) => ({ branch, ...line })),
          )
      const stockOf = {
        created: /reserved|short/,
        paid: /reserved|short/,
        cancelled: /released/,
        fulfilled: /shipped/,
      }
      for (const { status, stock } of orders) expect(stock).toMatch(stockOf[status])
      // Or the run has shown less than it says.
      expect(new Set(orders.map(({ stock }) => stock)).size).toBe(4)
      for (const reason of [
        'insufficient-stock',
        'exceeds-transit',
        'exceeds-reservation',
        'reservation-closed',
      ])
        expect(results.map((result) => result.reason)).toContain(reason)

      const levels = await everyPage(server, '/v1/stock', 1000)
      for (const sku of new Set(opening.map(({ subject }) => subject))) {
        const own = levels.filter((level) => level.sku === sku)
        const holds = new Map(
          ofType('StockReservationRequested', sku).map(({ data }) => [data.reservation, data]),
        )
        const gone =
          sum(ofType('StockAdjustmentRequested', sku), ({ data }) => -data.delta) +
          sum(
            ofType('StockReservationCommitted', sku),
            ({ data }) => data.quantity ?? holds.get(data.reservation).quantity,
          ) +
          sum(ofType('StockTransferReceived', sku), ({ data }) => data.damaged) +
          sum(linesOf('shipped', sku), ({ quantity }) => quantity)
        expect(sum(own, ({ onHand }) => onHand) + sum(own, ({ inTransit }) => inTransit) + gone).toBe(
          BRANCHES.length * OPENING,
        )

        for (const { data } of [
          ...ofType('StockReservationCommitted', sku),
          ...ofType('StockReservationReleased', sku),
        ])
          expect(holds.delete(data.reservation)).toBe(true)
        const standing = [
          ...[...holds.values()].filter(({ ttlSeconds }) => !ttlSeconds),
          ...linesOf('reserved', sku),
        ]
        for (const { branch, reserved } of own)
          expect(Number(reserved)).toBe(
            sum(
              standing.filter((hold) => hold.branch === branch),
              ({ quantity }) => quantity,
            ),
          )
      }

      expect((await server.call('/v1/audit')).body.ok).toBe(true)
      for (const [consumer, wanted] of [
        ['stock', {}],
        ['orders', {}],
        ['stock', { into: 'some', keys: ['W00-X'] }],
      ]) {
        const body = JSON.stringify({ into: 'check', ...wanted })
        expect(
          (await server.call(`/v1/replays/${consumer}`, { method: 'POST', body, headers: WAIT })).body,
        ).toMatchObject({
          state: 'ready',
          differences: 0,
          otherOutcomes: 0,
          comparison: { notes: [] },
        })
      }
    }, 240_000)
  },
)
