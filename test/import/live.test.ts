// A sale that comes both in a file and live.

import fc from 'fast-check'
import { expect, test } from 'vitest'
import { rowEvent } from '#dist/retail/import/identity'
import { importer, lines } from '../support/imports.js'
import { expectCleanAudit, replay } from '../support/replays.js'
import { newSku, stockEvent, stockService, WAIT } from '../support/retail.js'
import { anyStore } from '../support/stores.js'

const service = stockService(anyStore)
const { load, undo, levels } = importer(service)

/** Sale `n` is of 10^n, so a level shows how often each has counted. */
function till(source) {
  const branch = newSku()
  const time = (n) => `2026-03-01T1${n}:00:07.25Z`
  const event = (n, more) =>
    stockEvent(
      'MovementRecorded',
      'TEA',
      { branch, delta: -(10 ** n), reason: 'till' },
      { source: source(branch), id: `s-${n}`, time: time(n), ...more },
    )
  return {
    branch,
    event,
    send: async (...ns) =>
      (
        await service.post(
          ns.map((n) => event(n)),
          WAIT,
        )
      ).body.results.map(({ status }) => status),
    file: (...ns) =>
      lines('ID,SKU,Qty,Time', ...ns.map((n) => `s-${n},tea,${10 ** n},${time(n).slice(0, 16)}`)),
    onHand: async () => (await levels(branch)).TEA,
  }
}
const ownSource = (branch) => `/branches/${branch}`

test.each([
  ["the branch's source", ownSource],
  ['a source of its own', (branch) => `/tills/${branch}`],
])('from a till with %s, it counts once whichever comes first, while the file grows', async (_, source) => {
  const { branch, send, file, onHand } = till(source)
  await send(0, 2)
  expect(await load(file(0, 1), { branch })).toMatchObject({ imported: 1, live: 1 })
  expect(await load(file(0, 1, 2, 3), { branch })).toMatchObject({ imported: 1, repeated: 1, live: 2 })
  expect(await onHand()).toBe('-1111')
  expect(await send(1, 3, 4, 1)).toEqual(Array(4).fill('applied'))
  expect(await load(file(0, 1, 2, 3, 4, 5), { branch })).toMatchObject({ imported: 1, live: 5 })
  expect(await onHand()).toBe('-111111')
})

test('undoing the import leaves the sales that the till sent, before or after', async () => {
  const { branch, send, file, onHand } = till(ownSource)
  await send(0)
  const report = await load(file(0, 1, 2, 3), { branch })
  await send(1)
  expect(await undo(report)).toMatchObject({ voided: 2 })
  await send(2)
  expect(await onHand()).toBe('-111')
  await load(file(0, 1, 2, 3), { branch })
  expect(await onHand()).toBe('-1111')
})

test("another till's sale with the same id is another sale", async () => {
  const { branch, send, file, event, onHand } = till((branch) => `/branches/${branch}/1`)
  await send(0)
  await load(file(0, 1), { branch, source: `/branches/${branch}/1` })
  await service.post(event(1, { source: `/branches/${branch}/2` }), WAIT)
  expect(await onHand()).toBe('-21')
})

test('a row with a live id that may or may not be that event stops the import', async () => {
  const { branch, file, event, onHand } = till((branch) => `/tills/${branch}`)
  await service.post(event(0, { time: '2026-03-01T10:20:00Z' }), WAIT)
  await expect(load(file(0, 1), { branch })).rejects.toThrow(
    /Row 2, of -1, has the id of a live event.*--source/,
  )
  const source = `/tills/${branch}`
  await expect(load(file(0, 1).replace(',1,', ',2,'), { branch, source })).rejects.toThrow(
    /of -2, has the id of a live event of -1/,
  )
  await load(file(0, 1), { branch, source })
  expect(await onHand()).toBe('-11')
})

test("ids that are none of the live events' settle nothing", async () => {
  const { branch, send, file } = till(ownSource)
  await send(1)
  await expect(load(file(0, 1, 2).replaceAll('s-', ''), { branch })).rejects.toThrow(
    /sent live events.*"s-1".*--map id=COLUMN/,
  )
})

test('a sale that the till asked for is known by its id too, and one that it voided stays void', async () => {
  const branch = newSku()
  const sent = (type, id, data) =>
    stockEvent(type, 'TEA', { branch, ...data }, { source: ownSource(branch), id })
  const sale = { ...sent('MovementRecorded', 'b', { delta: -10 }), time: new Date().toISOString() }
  await service.post(
    [
      sent('AdjustmentRequested', 'in', { delta: 500 }),
      sent('AdjustmentRequested', 'a', { delta: -1 }),
      sale,
      sent('EntryVoided', 'v', { source: sale.source, id: 'b' }),
    ],
    WAIT,
  )
  const rows = Object.entries({ a: 1, b: 10, c: 100 }).map(
    ([id, quantity]) => `7,${id},TEA,${quantity},${sale.time}`,
  )
  expect(await load(lines('Receipt,Event ID,SKU,Qty,Time', ...rows), { branch })).toMatchObject({
    imported: 1,
    live: 2,
  })
  expect(await levels(branch)).toEqual({ TEA: '399' })
})

test('rows and live events in any order and batches count once, around a count, and replay agrees', async () => {
  const steps = [
    ...[0, 1, 2, 3].flatMap((n) => [
      ['row', n],
      ['live', n],
    ]),
    ['count'],
  ]
  const property = fc.asyncProperty(
    fc.shuffledSubarray(steps, { minLength: 3 }),
    fc.nat(steps.length),
    async (chosen, cut) => {
      const { branch, event, onHand } = till(ownSource)
      const events = chosen.map(([way, n]) => {
        if (way === 'count')
          return stockEvent('Counted', 'TEA', { branch, quantity: 5000 }, { time: '2026-03-01T11:30:00Z' })
        if (way === 'live') return event(n)
        const row = {
          id: `r${n}`,
          sku: 'TEA',
          branch,
          quantity: `-${10 ** n}`,
          receipt: '',
          live: { id: `s-${n}` },
        }
        return rowEvent({ ...row, time: { micros: Date.parse(event(n).time) * 1000 } }, { as: 'sales' }, 'x')
      })
      for (const batch of [events.slice(0, cut), events.slice(cut)]) await service.post(batch, WAIT)

      const counted = chosen.some(([way]) => way === 'count')
      const sold = [...new Set(chosen.map(([, n]) => n))].filter((n) => n >= (counted ? 2 : 0))
      expect(await onHand()).toBe(String(sold.reduce((level, n) => level - 10 ** n, counted ? 5000 : 0)))
    },
  )
  await fc.assert(property, { seed: 2026, numRuns: 60 })
  expect(await replay(service.engine, 'twins')).toMatchObject({ differences: 0 })
  await expectCleanAudit(service.engine)
})

test('a commit, a receipt and a request each take the place of their row', async () => {
  const [branch, from, sku] = [newSku(), newSku(), newSku()]
  const sent = (type, id, data) =>
    stockEvent(type, sku, { branch, ...data }, { source: ownSource(branch), id })
  const send = async (...events) =>
    (await service.post(events, WAIT)).body.results.map(({ status }) => status)
  await send(
    sent('AdjustmentRequested', 'a', { delta: 11 }),
    sent('AdjustmentRequested', 'b', { branch: from, delta: 5 }),
    sent('ReservationRequested', 'c', { reservation: 'r', quantity: 1 }),
    sent('TransferRequested', 'd', { branch: undefined, transfer: 't', from, to: branch, quantity: 5 }),
  )
  const rows = Object.entries({ commit: -1, receipt: 5, request: -15 }).map(
    ([id, delta]) => `${id},${sku},${delta},${new Date().toISOString()}`,
  )
  await load(lines('Event ID,SKU,Qty,Time', ...rows), { as: 'movements', branch, besideLive: true })
  for (const event of [
    sent('AdjustmentRequested', 'request', { delta: -15 }),
    sent('ReservationCommitted', 'commit', { reservation: 'r' }),
    sent('TransferReceived', 'receipt', { branch: undefined, transfer: 't', quantity: 5 }),
  ]) {
    expect(await send(event)).toEqual(['applied'])
    expect(await levels(branch)).toEqual({ [sku]: '0' })
  }
})

test('a live event takes the place of one row only', async () => {
  const { branch, event, onHand } = till((branch) => `/branches/${branch}/1`)
  await load(
    lines('Event ID,Till,SKU,Qty,Time', 's-0,1,TEA,1,2026-03-01 10:00:07', 's-0,2,TEA,1,2026-03-01 10:00:40'),
    { branch },
  )
  await service.post(event(0), WAIT)
  expect(await onHand()).toBe('-2')
})

test("row numbers are not taken for a till's ids", async () => {
  const { branch, event, onHand } = till(ownSource)
  const file = (id, time) => lines('ID,SKU,Qty,Time', `${id},TEA,1,2026-03-01 ${time}`)
  await load(file(1, '16:00'), { branch })
  await service.post([event(0, { id: '1' }), event(0, { id: '2' })], WAIT)
  await load(file(2, '10:00'), { branch, besideLive: true })
  expect(await onHand()).toBe('-4')
})

test('one --source for the sales of two tills stops', async () => {
  const { branch, send, event, file } = till((branch) => `/branches/${branch}/1`)
  await send(0)
  await service.post(event(1, { source: `/branches/${branch}/2` }), WAIT)
  await expect(load(file(0, 1), { branch, source: `/branches/${branch}/1` })).rejects.toThrow(
    /Row 3.*has the id of a live event/,
  )
})
