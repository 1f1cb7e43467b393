// The ledger against a model that keeps every event and works each level out from nothing.

import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decide } from '#dist/retail/stock/rules'
import { emptyBook, newSku, stockEvent, stockService, WAIT } from '../support/retail.js'
import { describeIn } from '../support/stores.js'

const seed = 2026
const BRANCHES = ['A', 'B']
const timeOf = (minute) => new Date(Date.UTC(2026, 2, 1, 0, minute)).toISOString()

/** `facts` are in order of first arrival. Amounts are quarters, which doubles add up exactly. */
function modelLevel(facts, branch, asOf = Number.POSITIVE_INFINITY) {
  const known = facts.filter((fact) => fact.branch === branch && fact.minute <= asOf)
  const latestCount = known
    .filter(({ isCount }) => isCount)
    .reduce((a, b) => (b.minute >= a.minute ? b : a), { minute: -1, amount: 0 })
  const later = known.filter(({ isCount, minute }) => !isCount && minute > latestCount.minute)
  return String(later.reduce((sum, { amount }) => sum + amount, latestCount.amount))
}

// Few minutes, so that entries often share an instant.
const fact = fc
  .record({
    branch: fc.constantFrom(...BRANCHES),
    minute: fc.nat(6),
    isCount: fc.nat(2).map((n) => n === 0),
    quarters: fc.integer({ min: -40, max: 40 }),
  })
  .map(({ quarters, ...rest }) => ({ ...rest, amount: (rest.isCount ? Math.abs(quarters) : quarters) / 4 }))

/** Each fact is delivered one to three times, each time in any of four rounds and at any place in it. */
const deliveries = fc
  .array(fc.tuple(fact, fc.array(fc.tuple(fc.nat(3), fc.nat(1000)), { minLength: 1, maxLength: 3 })), {
    minLength: 1,
    maxLength: 24,
    size: 'max',
  })
  .map((facts) => {
    const all = facts.flatMap(([fact, times], id) =>
      times.map(([round, place]) => ({ ...fact, id, round, place })),
    )
    return [0, 1, 2, 3].map((round) =>
      all.filter((sent) => sent.round === round).sort((a, b) => a.place - b.place),
    )
  })

describeIn('postgresql', 'Shuffled, repeated and delayed movements and counts', (newStore) => {
  const service = stockService(newStore)

  test("always give the model's levels, now and as of any time", async () => {
    const property = fc.asyncProperty(deliveries, async (rounds) => {
      const sku = newSku()
      const arrived = new Map()
      const expected = (asOf) => {
        const facts = [...arrived.values()]
        const branches = BRANCHES.filter((branch) => facts.some((fact) => fact.branch === branch))
        return Object.fromEntries(branches.map((branch) => [branch, modelLevel(facts, branch, asOf)]))
      }
      for (const round of rounds) {
        const events = round.map(({ id, branch, minute, isCount, amount }) =>
          stockEvent(
            isCount ? 'Counted' : 'MovementRecorded',
            sku,
            { branch, [isCount ? 'quantity' : 'delta']: amount },
            { id: `${sku}-${id}`, time: timeOf(minute) },
          ),
        )
        await service.post(events, WAIT)
        for (const sent of round) if (!arrived.has(sent.id)) arrived.set(sent.id, sent)
        expect(await service.onHand(sku)).toEqual(expected())
      }
      for (const minute of [0, 2, 3, 6])
        expect(await service.onHand(sku, `&asOf=${timeOf(minute)}`)).toEqual(expected(minute))
    })
    await fc.assert(property, { seed, numRuns: 60 })
  })
})

test('a request comes after the counts already applied, even if the log took it at an earlier time', () => {
  const event = (type, data, ingested) => ({
    type,
    key: 'S',
    data: { branch: 'A', ...data },
    attributes: {},
    micros: { occurred: ingested, ingested },
  })
  const events = [
    event('StockCounted', { quantity: 5n }, 100),
    event('StockAdjustmentRequested', { delta: -5n }, 90),
    event('StockAdjustmentRequested', { delta: -5n }, 91),
  ]
  const { ledger, refusals } = decide(events, emptyBook())
  expect(ledger.changedLevels).toMatchObject([{ onHand: 0n }])
  expect([...refusals]).toEqual([[events[2], 'insufficient-stock']])
})
