import fc from 'fast-check'
import { expect, test } from 'vitest'
import { expectCleanAudit, replay } from '../support/replays.js'
import {
  count,
  everyPage,
  movement,
  newSku,
  request,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { describeIn } from '../support/stores.js'

const timeOf = (minute) => new Date(Date.UTC(2026, 2, 1, 0, minute)).toISOString()
const voiding = ({ subject, source, id }, more) => stockEvent('EntryVoided', subject, { source, id, ...more })

describeIn('postgresql', 'A void', (newStore) => {
  const service = stockService(newStore)
  const send = async (...events) =>
    (await service.post(events, WAIT)).body.results.map(({ status, reason }) => reason ?? status)

  test('cancels a count, so that what it had absorbed counts again, and both stay in the history', async () => {
    const sku = newSku()
    const wrong = count(sku, 500, timeOf(2))
    await send(count(sku, 10, timeOf(0)), movement(sku, -1, timeOf(1)), wrong, movement(sku, -2, timeOf(3)))
    const mend = voiding(wrong, { reason: 'wrong shelf' })
    expect(await send(mend, mend, wrong)).toEqual(['applied', 'applied', 'applied'])

    expect(await service.onHand(sku)).toEqual({ A: '7' })
    expect(await service.onHand(sku, `&asOf=${timeOf(2)}`)).toEqual({ A: '9' })
    expect(await everyPage(service, `/v1/movements?sku=${sku}`)).toMatchObject([
      { quantity: '10', absorbed: false },
      { delta: '-1', absorbed: false },
      { quantity: '500', voidedBy: { id: mend.id } },
      { delta: '-2' },
      { type: 'StockEntryVoided', voids: { id: wrong.id }, reason: 'wrong shelf' },
    ])
    const period = `sku=${sku}&zone=UTC&from=2026-03-01&to=2026-03-01`
    expect(await everyPage(service, `/v1/variances?${period}`)).toMatchObject([{ quantity: '10' }])
  })

  test('is refused for what is unknown, elsewhere, granted or void already', async () => {
    const sku = newSku()
    const [sale, granted] = [movement(sku, -1, timeOf(0)), request(sku, 5)]
    const first = voiding(sale, { datedAt: sale.time })
    await send(sale, granted)
    const wrong = [{ id: 'other' }, { source: '/other' }, { branch: 'B' }, { datedAt: timeOf(1) }]
    expect(await send(...wrong.map((more) => voiding(sale, more)))).toEqual(Array(4).fill('unknown-entry'))
    expect(await send(voiding(granted), first, voiding(sale))).toEqual([
      'not-voidable',
      'applied',
      'already-voided',
    ])
    expect(await send(voiding(sale), voiding(first))).toEqual(['already-voided', 'not-voidable'])
    expect(await service.onHand(sku)).toEqual({ A: '5' })
  })

  test('in any batch gives the level that the other entries give by themselves', async () => {
    const step = fc.oneof(
      { weight: 3, arbitrary: fc.record({ minute: fc.nat(4), isCount: fc.boolean(), amount: fc.nat(99) }) },
      { weight: 2, arbitrary: fc.record({ voids: fc.nat(30) }) },
    )
    const batches = fc.array(fc.array(step, { minLength: 1, maxLength: 10, size: 'max' }), {
      minLength: 2,
      maxLength: 4,
    })
    const property = fc.asyncProperty(batches, async (batches) => {
      const sku = newSku()
      const standing = []
      for (const batch of batches) {
        const events = batch.flatMap(({ voids, ...fact }) => {
          if (voids !== undefined)
            return standing.splice(voids % standing.length, 1).map(({ event }) => voiding(event))
          const event = (fact.isCount ? count : movement)(sku, fact.amount, timeOf(fact.minute))
          standing.push({ ...fact, event })
          return [event]
        })
        expect(await send(...events)).toEqual(events.map(() => 'applied'))
        const latest = standing
          .filter(({ isCount }) => isCount)
          .reduce((a, b) => (b.minute >= a.minute ? b : a), { minute: -1, amount: 0 })
        const later = standing.filter(({ isCount, minute }) => !isCount && minute > latest.minute)
        const level = later.reduce((sum, { amount }) => sum + amount, latest.amount)
        expect(await service.onHand(sku)).toEqual(standing.length > 0 ? { A: String(level) } : {})
      }
    })
    await fc.assert(property, { seed: 2026, numRuns: 60 })
    expect(await replay(service.engine, 'voids')).toMatchObject({ differences: 0 })
    await expectCleanAudit(service.engine)

    const whole = await everyPage(service, '/v1/movements', 1000)
    expect(await everyPage(service, '/v1/movements?branch=A', 7)).toEqual(whole)
    expect(whole).toHaveLength((await service.engine.status()).consumers[0].applied)
  })
})
