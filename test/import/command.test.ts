import { expect, test } from 'vitest'
import { rowEvent } from '#dist/retail/import/identity'
import { evenkeel, flags, launch, ROOT, serve, TOKEN } from '../support/processes.js'
import { count, newSku, stockEvent, stockService, WAIT } from '../support/retail.js'
import { anyStore, describeIn, scratchFile } from '../support/stores.js'

describeIn('postgresql', 'import', (newStore) => {
  test('gives the totals of the samples, and a second time changes nothing', async () => {
    const store = flags(await newStore())
    const run = async (...args) => JSON.parse((await evenkeel([...args, ...store, '--json'])).stdout)
    const sales = ['import', `${ROOT}examples/till-sales.csv`, '--as', 'sales']
    expect(await run(...sales)).toMatchObject([{ rows: 9, imported: 8, skipped: 1, repeated: 0 }])
    await run('import', `${ROOT}examples/opening-count.csv`, '--as', 'counts')
    expect(await run(...sales)).toMatchObject([{ rows: 9, imported: 0, skipped: 1, repeated: 8 }])

    expect((await run('stock')).map(({ sku, branch, onHand }) => `${sku} ${branch} ${onHand}`)).toEqual([
      '0012 LEEDS 8.125',
      '0012 YORK 4.75',
      'MUG-BLUE LEEDS 9',
      'TEA-250 LEEDS 36',
      'TEA-250 YORK 22',
    ])
  })

  test('that is killed half way is finished by running it again', { tags: 'slow' }, async () => {
    const server = await serve(await newStore())
    // Without receipts, so only the record of its start tells this from a new file that shares rows.
    const rows = Array.from(
      { length: 30_000 },
      (_, index) => `SKU-${index % 10},1,2026-03-01T10:${10 + (index % 47)}:00Z`,
    )
    const args = [
      'import',
      scratchFile(['sku,qty,time', ...rows].join('\n')),
      '--as',
      'sales',
      '--branch',
      'A',
      '--json',
    ]
    const options = { env: { EVENKEEL_URL: server.url, EVENKEEL_TOKEN: TOKEN } }
    const first = launch(args, options)
    await expect
      .poll(async () => (await server.call('/v1/status')).body.consumers[0].applied)
      .toBeGreaterThan(1)
    await first.kill()

    const [{ imported, repeated }] = JSON.parse((await evenkeel(args, options)).stdout)
    expect(Math.min(imported, repeated)).toBeGreaterThan(0)
    expect((await server.call('/v1/stock')).body.items.map(({ onHand }) => onHand)).toEqual(
      Array(10).fill('-3000'),
    )
  })
})

const service = stockService(anyStore)

/** A branch of its own, and a way to import rows of `quantity,time[,receipt]` for one SKU there. */
function branch(header = 'sku,qty,time') {
  const code = newSku()
  const fileOf = (rows) => scratchFile([header, ...rows.map((row) => `${code},${row}`)].join('\n'))
  const run = (files, ...more) =>
    evenkeel([
      'import',
      ...files.map(fileOf),
      '--as',
      'sales',
      '--branch',
      code,
      '--zone',
      'UTC',
      '--url',
      service.url,
      '--token',
      TOKEN,
      ...more,
    ])
  return { code, run, onHand: async () => (await service.onHand(code))[code] }
}
const refusal = (message) => ({ code: 1, stderr: expect.stringMatching(message) })

test('a fault in the last row of the last file stores nothing of any', async () => {
  const { run, onHand } = branch()
  const result = await run([['1,2026-03-01 10:00'], ['2,2026-03-01 11:00', 'two,2026-03-01 12:00']])
  expect(result).toMatchObject(
    refusal(/^error: .*file.csv: Row 3, column "qty": "two" is not a number.*\nNothing was imported.\n$/),
  )
  expect(await onHand()).toBeUndefined()
})

test('a file that shares some rows with an earlier one stops until it is told whose they are', async () => {
  const { run, onHand } = branch()
  const [morning, noon, evening] = ['1,2026-03-01 09:00', '10,2026-03-01 12:00', '100,2026-03-01 18:00']
  await run([[morning]])
  expect(await run([[morning, noon]])).toMatchObject(refusal(/shares 1 of its rows.*--skip-shared.*--till/))
  expect(await onHand()).toBe('-1')
  await run([[morning, noon]], '--skip-shared')
  expect(await onHand()).toBe('-11')
  for (const _ of [1, 2]) await run([[morning, evening]], '--till', '2')
  expect(await onHand()).toBe('-112')
})

test('with receipts, a growing file adds only its new rows, and equal rows of other receipts count', async () => {
  const { run, onHand } = branch('sku,qty,time,receipt')
  const row = (receipt) => `1,2026-03-01 09:00,${receipt}`
  await run([[row(1)], [row(1), row(1), row(2)], [row(3)]])
  expect(await onHand()).toBe('-4')
})

test('a file that covers a time of live events stops until it is told that they are others', async () => {
  const { code, run, onHand } = branch()
  await service.post(
    stockEvent('MovementRecorded', code, { branch: code, delta: -1 }, { time: '2026-03-01T10:00:00Z' }),
    WAIT,
  )
  const rows = ['10,2026-03-01 09:00', '10,2026-03-01 11:00']
  expect(await run([rows])).toMatchObject(refusal(/sent live events.*--beside-live/))
  await run([rows], '--beside-live')
  expect(await onHand()).toBe('-21')
})

test('a date alone will do except on the day of a count, and absorbed rows are reported', async () => {
  const { code, run, onHand } = branch()
  await service.post(
    { ...count(code, 50, '2026-03-02T12:00:00Z'), data: { branch: code, quantity: 50 } },
    WAIT,
  )
  const [before, sameDay, after] = ['1,2026-03-01', '2,2026-03-02', '4,2026-03-03']
  expect(JSON.parse((await run([[before, after]], '--json')).stdout)).toMatchObject([
    { imported: 2, absorbed: 1 },
  ])
  expect(await run([[before, sameDay, after]], '--skip-shared')).toMatchObject(
    refusal(/Row 3 has only a date.*--time-of-day/),
  )
  await run([[before, sameDay, after]], '--skip-shared', '--time-of-day', '18:00')
  expect(await onHand()).toBe('44')
})

test('a live sale in the minute of the last row counts as within the file', async () => {
  const { code, run } = branch()
  await service.post(
    stockEvent('MovementRecorded', code, { branch: code, delta: -3 }, { time: '2026-03-01T09:30:17Z' }),
    WAIT,
  )
  expect(await run([['3,2026-03-01 09:30']])).toMatchObject(refusal(/sent live events/))
})

test.each([
  ['without its seconds', '3,2026-03-01 09:30:17,7', '3,2026-03-01 09:30,7'],
  ['without its seconds, having no receipts', '3,2026-03-01 09:30:17,', '3,2026-03-01 09:30,'],
  ['in another zone', '3,2026-03-01 09:30:17,7', '3,2026-03-01 09:30:17+03:30,7'],
  ['without its receipts', '3,2026-03-01 09:30:17,7', '3,2026-03-01 09:30:17,'],
])('an imported file that comes again %s stops', async (_, first, again) => {
  const { run, onHand } = branch('sku,qty,time,receipt')
  expect(await run([[first], [again]])).toMatchObject(
    refusal(/seems to repeat imported rows.*--beside-imports/),
  )
  expect(await onHand()).toBe('-3')
  await run([[again]], '--beside-imports')
  expect(await onHand()).toBe('-6')
})

test("the next hour's and the next day's sales do not look like repeats", async () => {
  const { run, onHand } = branch('sku,qty,time,receipt')
  await run([
    ['1,2026-03-01 09:00,'],
    ['1,2026-03-01 10:00,'],
    ['1,2026-03-02 09:00,1'],
    ['1,2026-03-03 09:00,1'],
  ])
  expect(await onHand()).toBe('-4')
})

test('a row without a receipt that two imports bring at once is kept as a conflict', async () => {
  const [sku, time] = [newSku(), { micros: 1.7e15 }]
  const row = { id: sku, sku, branch: 'A', quantity: '-1', time, receipt: '' }
  const events = ['one', 'other'].map((importId) => rowEvent(row, { as: 'sales' }, importId))
  expect((await service.post(events, WAIT)).body.results).toMatchObject([
    { status: 'applied' },
    { status: 'conflict' },
  ])
})
