import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { retailApp } from '#dist/retail/app'
import { query } from '../../scripts/postgres.js'
import { send } from '../support/notes-app.mjs'
import {
  count,
  minutesAgo,
  movement,
  newSku,
  request,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { describeIn, describePostgres, postgresStore, start } from '../support/stores.js'
import holdCases from './hold-cases.json' with { type: 'json' }
import ledgerCases from './ledger-cases.json' with { type: 'json' }

const cases = [...ledgerCases, ...holdCases]

/**
 * A case's step is `[type, data, options]`. `at` is minutes after an instant one day ago, `in` is
 * minutes from now, `id` reuses an event id, and `expect` is the status or `status:reason`.
 */
function eventsOf(steps, sku) {
  const now = Date.now()
  return steps.map(([type, data, options]) => {
    const minutes = options.in ?? (options.at === undefined ? undefined : options.at - 24 * 60)
    const time = minutes === undefined ? undefined : new Date(now + minutes * 60_000).toISOString()
    return stockEvent(type, sku, data, { time, id: `${sku}-${options.id ?? randomUUID()}` })
  })
}

describeIn('postgresql', 'The stock ledger', (newStore) => {
  const service = stockService(newStore)
  const send = async (events) => (await service.post(events, WAIT)).body.results
  const history = async (sku, more = '') => (await service.call(`/v1/movements?sku=${sku}${more}`)).body

  const ways = {
    'one by one': async (events) => {
      const results = []
      for (const event of events) results.push(...(await send(event)))
      return results
    },
    'in one batch': send,
  }
  for (const [way, sendAll] of Object.entries(ways)) {
    test.each(cases.map((item) => [item.name, item]))(`%s, sent ${way}`, async (_, { steps, levels }) => {
      const sku = newSku()
      const results = await sendAll(eventsOf(steps, sku))
      const outcomes = results.map(({ status, reason }) =>
        status === 'refused' ? `refused:${reason}` : status,
      )
      expect(outcomes).toEqual(steps.map(([, , options]) => options.expect ?? 'applied'))
      const { items } = (await service.call(`/v1/stock?sku=${sku}`)).body
      expect(Object.fromEntries(items.map((level) => [level.branch, level]))).toMatchObject(levels)
    })
  }

  test('400 parallel requests for the last 50 units sell exactly 50', async () => {
    const sku = newSku()
    await send(request(sku, 50))
    const results = (await Promise.all(Array.from({ length: 400 }, () => send(request(sku, -1))))).flat()
    expect(results.filter(({ status }) => status === 'applied')).toHaveLength(50)
    expect(results.filter(({ reason }) => reason === 'insufficient-stock')).toHaveLength(350)
    expect(await service.onHand(sku)).toEqual({ A: '0' })
  })

  test('codes are one whatever their case, spaces, Unicode form or digits, but leading zeros matter', async () => {
    const spellings = ['café-12', ' CAFE\u0301-۱۲ ', '\u200fＣａｆé-١٢', 'CAFÉ-012']
    await send(
      spellings.map((sku, index) =>
        stockEvent('AdjustmentRequested', sku, { delta: 1, branch: index % 2 ? 'b۷' : 'B7 ' }),
      ),
    )
    expect((await service.call('/v1/stock?branch=b7')).body.items).toEqual([
      { sku: 'CAFÉ-012', branch: 'B7', onHand: '1', reserved: '0', available: '1', inTransit: '0' },
      { sku: 'CAFÉ-12', branch: 'B7', onHand: '3', reserved: '0', available: '3', inTransit: '0' },
    ])
  })

  test('the largest quantities lose no digit, as JSON numbers or in their sum', async () => {
    const sku = newSku()
    const largest = () => JSON.stringify(request(sku, 'N')).replace('"N"', '999999999999.999999')
    await send(`[${Array.from({ length: 11 }, largest)}]`)
    await send(request(sku, '-0.000001'))
    expect(await service.onHand(sku)).toEqual({ A: '10999999999999.999988' })
  })

  test('a sale one microsecond after a count is not part of it', async () => {
    const sku = newSku()
    await send([
      count(sku, 5, '2026-03-01T10:00:00.000100Z'),
      movement(sku, -1, '2026-03-01T10:00:00.000101Z'),
    ])
    expect(await service.onHand(sku)).toEqual({ A: '4' })
    expect(await service.onHand(sku, '&asOf=2026-03-01T13:30:00.0001+03:30')).toEqual({ A: '5' })
  })

  test('history is in business order, marks what a count absorbed, and pages without gaps', async () => {
    const sku = newSku()
    const noon = minutesAgo(100)
    await send([
      count(sku, 9, noon),
      movement(sku, -1, noon, { id: `${sku}-1`, data: { branch: 'A', delta: -1, reason: 'dropped\0' } }),
      request(sku, '-2.50'),
      movement(sku, 10, '0001-01-01T00:00:00Z'),
      stockEvent('AdjustmentRequested', sku, { branch: 'B', delta: 4 }),
      request(sku, -100),
    ])
    const { items, next } = await history(sku)
    expect(next).toBeNull()
    expect(items).toMatchObject([
      { branch: 'A', delta: '10', time: '0001-01-01T00:00:00.000Z', absorbed: true, flag: 'late' },
      {
        type: 'StockMovementRecorded',
        delta: '-1',
        time: noon,
        absorbed: true,
        reason: 'dropped\uFFFD',
        id: `${sku}-1`,
      },
      { type: 'StockCounted', quantity: '9', time: noon, absorbed: false },
      { type: 'StockAdjustmentRequested', delta: '-2.5', absorbed: false },
      { branch: 'B', delta: '4' },
    ])
    for (const [filter, expected] of [
      ['', items],
      ['&branch=a', items.slice(0, 4)],
    ]) {
      const paged = []
      for (let page = { next: '' }; page.next !== null; paged.push(...page.items)) {
        page = await history(sku, `${filter}&limit=1&after=${page.next}`)
      }
      expect(paged).toEqual(expected)
    }
  })

  test('a level below zero alerts until it is mended, and an old or future movement alerts for its branch', async () => {
    const sku = newSku()
    const at = (branch, time) => stockEvent('MovementRecorded', sku, { branch, delta: -1 }, { time })
    const negatives = async () =>
      (await service.call('/v1/status')).body.alerts.find(({ kind }) => kind === 'negative-stock')?.count ?? 0
    const before = await negatives()
    await send([
      at('OLD', minutesAgo(7 * 24 * 60 + 1)),
      at('FAST', minutesAgo(-2)),
      at('FINE', minutesAgo(7 * 24 * 60 - 1)),
      at('FINE', minutesAgo(-0.5)),
    ])

    const { alerts } = (await service.call('/v1/status')).body
    expect(alerts.filter(({ message }) => message.includes(`for ${sku}`))).toMatchObject([
      { kind: 'wrong-clock', subject: 'FAST' },
      { kind: 'late-movements', subject: 'OLD' },
    ])
    expect(await negatives()).toBe(before + 3)
    await send(stockEvent('AdjustmentRequested', sku, { branch: 'OLD', delta: 1 }))
    expect(await negatives()).toBe(before + 2)
    expect(await service.onHand(sku, '&negative=true')).toEqual({ FAST: '-1', FINE: '-2' })
  })
})

describePostgres('a level that is changed behind its batch', () => {
  test('fails the event, which would otherwise be lost', async () => {
    const store = await postgresStore()
    const engine = await start(retailApp, store)
    expect(await send(engine, movement('TEA', 5))).toEqual(['applied'])
    await query(
      store.database,
      `create function meddle() returns trigger language plpgsql as
         $$ begin update evenkeel_stock__1.levels set reserved = 0; return null; end $$;
       create trigger meddle after insert on evenkeel_stock__1.entries execute function meddle()`,
    )
    expect(await send(engine, movement('TEA', -1))).toEqual(['parked:failed'])
  })
})
