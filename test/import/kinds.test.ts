// Counts, products, the dry run and the exports.

import { parse } from 'csv-parse/sync'
import { expect, test } from 'vitest'
import { importer, lines, read } from '../support/imports.js'
import { evenkeel, TOKEN } from '../support/processes.js'
import { newSku, stockEvent, stockService, WAIT } from '../support/retail.js'
import { anyStore, scratchFile } from '../support/stores.js'

const service = stockService(anyStore)
const { load, loadAll, undo, levels } = importer(service)
const run = (...args) => evenkeel([...args, '--url', service.url, '--token', TOKEN])
const file = (...rows) =>
  lines('SKU,Qty,Time', ...rows.map((row) => row.replace(/,(?=\d+( [\d:]+)?$)/, ',2026-03-')))

test("a full count zeroes its branch's unlisted SKUs when it ended, once, and no other branch's", async () => {
  const [branch, other] = [newSku(), newSku()]
  for (const code of [branch, other])
    await load(file('TEA,5,01 09:00', 'JAM,5,01 09:00', 'MUG,5,01 09:00', 'MUG,2,03 09:00'), {
      as: 'receipts',
      branch: code,
    })
  const count = [file('TEA,4,02 18:00', 'BAG,1,02 19:00'), { as: 'counts', branch, full: true }]
  expect(await load(...count)).toMatchObject({ imported: 2, zeroed: 2 })
  expect(await load(...count)).toMatchObject({ imported: 0, zeroed: 0, repeated: 2 })
  await load(file('JAM,1,02 18:30'), { branch })
  expect(await levels(branch)).toEqual({ TEA: '4', BAG: '1', JAM: '0', MUG: '2' })
  expect(await levels(other)).toEqual({ TEA: '5', JAM: '5', MUG: '7' })
})

test.each([
  [
    'of two aisles, in two files',
    [file('TEA,1,02 18:00'), file('JAM,1,02 19:00')],
    { full: true },
    /each would zero what only the other lists/,
  ],
  [
    'over several days',
    [file('TEA,1,02 18:00', 'JAM,1,04 18:00')],
    { full: true },
    /give each day's count a file/,
  ],
  ['with no rows', [file()], { full: true }, /says neither where nor when/],
  [
    'of one SKU either side of midnight',
    [file('TEA,1,02 23:50', 'TEA,2,03 00:10')],
    {},
    /both count TEA.*--duplicates sum.*--duplicates recount/,
  ],
  [
    'of one SKU in two files',
    [file('TEA,1,02 18:00'), file('TEA,2,02 18:30')],
    { duplicates: 'sum' },
    /count one SKU on one day/,
  ],
])('counts %s stop before any is stored', async (_, files, options, message) => {
  const branch = newSku()
  await expect(loadAll(files, { as: 'counts', branch, ...options })).rejects.toThrow(message)
  expect(await levels(branch)).toEqual({})
})

test.each([
  ['sum', { TEA: '7', JAM: '3' }, 2],
  ['recount', { TEA: '4', JAM: '2' }, 1],
])('a SKU that is counted twice is settled by --duplicates %s', async (duplicates, expected, merged) => {
  const branch = newSku()
  const counts = file('TEA,4,02 18:30', 'JAM,1,02 18:00', 'TEA,3,02 18:00', 'JAM,2,02 18:00')
  expect(await load(counts, { as: 'counts', branch, duplicates })).toMatchObject({ rows: 4, merged })
  expect(await levels(branch)).toEqual(expected)
})

test('a count on the day of movements that have only a date stops until it is told that it came after them', async () => {
  const branch = newSku()
  await load(file('TEA,1,02'), { branch })
  await load(file('TEA,8,01 09:00', 'TEA,9,03 09:00'), { as: 'counts', branch })
  await expect(load(file('TEA,7,02 09:00'), { as: 'counts', branch })).rejects.toThrow(
    /only a date.*--after-movements/,
  )
  expect(await load(file('TEA,7,02 09:00'), { as: 'counts', branch, afterMovements: true })).toMatchObject({
    imported: 1,
  })
})

test('a doubt about the last file, or between two, stores nothing of the first', async () => {
  const branch = newSku()
  await load(file('JAM,5,02 12:00'), { as: 'counts', branch })
  await expect(loadAll([file('TEA,1,01 09:00'), file('JAM,1,02')], { branch })).rejects.toThrow(
    /only a date.*\nNothing was imported/,
  )
  const grown = [file('TEA,1,01 09:00'), file('TEA,1,01 09:00', 'TEA,2,01 10:00')]
  await expect(loadAll(grown, { branch })).rejects.toThrow(
    /shares 1 of its rows.*--skip-shared.*\nNothing was imported/,
  )
  expect(await levels(branch)).toEqual({ JAM: '5' })
  await loadAll([grown[0], grown[0]], { branch })
  await loadAll(grown, { branch, skipShared: true })
  expect(await levels(branch)).toEqual({ JAM: '5', TEA: '-3' })
})

test('a copy that lost its leading zeros stops, and codes that differ by them can still be had', async () => {
  await load(file('0012,1,01 09:00'), { branch: '007' })
  await expect(load(file('12,1,01 09:00'), { branch: '007' })).rejects.toThrow(
    /sku 12 is new, and 0012 is known.*--codes-as-written/,
  )
  await expect(load(file('0012,1,01 09:00'), { branch: '7' })).rejects.toThrow(
    /branch 7 is new, and 007 is known/,
  )
  await load(file('12,2,02 09:00', '012,3,02 09:00'), { branch: '007' })
  await load(file('0012,4,01 09:00'), { branch: '7', codesAsWritten: true })
  expect([await levels('007'), await levels('7')]).toEqual([
    { '0012': '-1', 12: '-2', '012': '-3' },
    { '0012': '-4' },
  ])
})

test('products are loaded, kept where a file has no column, and put back by the older file', async () => {
  const sku = newSku()
  const product = async () => (await service.call(`/v1/products/${sku}`)).body
  const whole = lines(
    'Mã hàng;Tên hàng;ĐVT;Tồn tối thiểu',
    `${sku};Trà xanh;kg;2,5`,
    `${sku};Trà xanh;kg;2,50`,
  )
  const first = await load(whole.normalize('NFD'), { as: 'products' })
  expect(first).toMatchObject({ imported: 1, merged: 1 })
  expect(await load(whole, { as: 'products' })).toMatchObject({ imported: 0, repeated: 1 })

  await load(lines('کد کالا,نام کالا', `${sku},چای سبز`), { as: 'products' })
  expect(await product()).toEqual({ sku, name: 'چای سبز', unit: 'kg', reorderLevel: '2.5' })
  await load(lines('SKU,Reorder Level', `${sku},`), { as: 'products' })
  expect(await product()).toEqual({ sku, name: 'چای سبز', unit: 'kg', reorderLevel: null })
  await load(whole, { as: 'products' })
  expect(await product()).toEqual({ sku, name: 'Trà xanh', unit: 'kg', reorderLevel: '2.5' })
  await expect(undo(first)).rejects.toThrow(/Import the right file over it/)
})

test.each([
  [['SKU,Name', 'P1,Tea', 'p1,Jam'], /Rows 2 and 3 describe P1 differently/],
  [['SKU,Name', 'P1,Tea', 'P2,'], /Row 3, column "Name": is empty/],
  [['SKU,Name,Reorder', 'P1,Tea,-1'], /below zero/],
  [['SKU,Reorder', 'P1,1'], /P1, which has no name yet/],
  [['SKU,Label', 'P1,Tea'], /no name column/],
])('products in %j are refused', async (rows, message) => {
  await expect(load(lines(...rows), { as: 'products' })).rejects.toThrow(message)
  expect((await service.call('/v1/products/P1')).status).toBe(404)
})

test.each([
  ['sales', false],
  ['counts', true],
])('a dry run of %s stores nothing, and foretells the levels', async (as, full) => {
  const branch = newSku()
  await load(file('TEA,9,01 09:00', 'JAM,9,01 09:00', 'MUG,9,05 09:00'), { as: 'counts', branch })
  await load(file('TEA,2,04 09:00'), { branch })
  const given = [file('TEA,1,02 09:00', 'MUG,1,02 09:00', 'BAG,3,02 09:00'), { as, branch, full }]
  const [before, { applied }] = [await levels(branch), (await service.engine.status()).consumers[0]]

  const { preview, ...foretold } = await load(given[0], { ...given[1], dryRun: true })
  expect((await service.engine.status()).consumers[0]).toMatchObject({ applied, lag: 0 })
  expect(await load(...given)).toMatchObject({ ...foretold, dryRun: false, file: expect.any(String) })
  expect(preview.changes.map(({ from }) => from)).toEqual(
    preview.changes.map(({ sku }) => before[sku] ?? '0'),
  )
  expect(await levels(branch)).toEqual({
    ...before,
    ...Object.fromEntries(preview.changes.map(({ sku, to }) => [sku, to])),
  })
})

test('a dry run shows how each column was read', async () => {
  const path = scratchFile(
    lines('Item;Price;Sold;Date', 'tea;2,00;1,000;03/04/2026 9:30', 'tea;2,00;0,5;13/04/2026 9:30'),
  )
  const { stdout } = await run(
    'import',
    path,
    '--as',
    'sales',
    '--branch',
    'dry',
    '--zone',
    'Europe/Paris',
    '--dry-run',
  )
  expect(stdout).toBe(
    lines(
      `${path}: 2 of 2 rows would be imported (dry run)`,
      '  Read as utf-8 text with semicolons, its header in row 1',
      '  "Sold" has a decimal comma, as row 3 shows',
      '  "Date" has the day first, as row 3 shows',
      '',
      'COLUMN  ROLE      EXAMPLE          READ AS',
      'Item    sku       tea              TEA',
      'Price   ignored',
      'Sold    quantity  1,000            down by 1',
      'Date    date      03/04/2026 9:30  2026-04-03T07:30:00.000Z',
      '',
      'SKU  BRANCH  ON HAND  AFTER',
      'TEA  DRY           0   -1.5',
      '',
    ),
  )
})

test('in exports no cell is a formula, under any separator, and every code reads back as it was', async () => {
  const branch = `@${newSku()}`
  const skus = ['=1+1', '-A', '+B;=C', '0012', '6260000000017', 'چای,سبز']
  const reasons = ['=cmd()', ' \t@x', 'a\r\n=b', 'a;"=b', '＝1', 'فروش "ویژه"']
  const events = skus.map((sku, index) =>
    stockEvent(
      'MovementRecorded',
      sku,
      { branch, delta: -1.5, reason: reasons[index] },
      { time: '2026-03-01T09:00:00Z', source: '=s', id: `-${index}` },
    ),
  )
  await service.post(events, WAIT)

  for (const args of [
    ['stock', '--csv'],
    ['movements', '--csv'],
    ['movements', '--text-codes'],
  ]) {
    const { stdout, stderr } = await run(...args, '--branch', branch)
    expect(stdout[0]).toBe('\uFEFF')
    expect(stderr.includes('0012 for a number')).toBe(args[1] === '--csv')
    const pieces = stdout.split(/[,;\t\r\n]/).filter((piece) => piece !== '-1.5')
    expect(pieces.filter((piece) => /^[\s"]*[=+\-@＝]/.test(piece))).toEqual([])
    if (args[0] === 'movements')
      expect(parse(stdout, { bom: true, columns: true }).at(-1)).toMatchObject({
        sku: 'چای,سبز',
        reason: reasons[5],
        delta: '-1.5',
      })

    const how =
      args[0] === 'stock' ? { map: 'quantity=onHand', at: '2026-03-01T09:00Z' } : { map: 'quantity=delta' }
    const { rows } = await read(stdout, { as: 'movements', ...how })
    expect(rows.map((row) => `${row.sku} ${row.branch} ${row.quantity}`).sort()).toEqual(
      skus.map((sku) => `${sku} ${branch} -1.5`).sort(),
    )
  }
})

test('full counts of several days give the same levels in any order', async () => {
  const branch = newSku()
  await loadAll([file('TEA,4,10 18:00'), file('TEA,5,09 18:00', 'JAM,7,09 18:00')], {
    as: 'counts',
    branch,
    full: true,
  })
  expect(await levels(branch)).toEqual({ TEA: '4', JAM: '0' })
})

test('a SKU that a full count forgot is not lost behind its zero', async () => {
  const options = { as: 'counts', branch: newSku(), full: true }
  await load(file('JAM,9,01 09:00'), options)
  const rows = ['TEA,5,02 10:00', 'MUG,1,02 11:00']
  const first = await load(file(...rows), options)
  await expect(load(file(...rows, 'JAM,8,02 10:30'), options)).rejects.toThrow(
    /Row 4 counts JAM.*undo that import/,
  )
  await undo(first)
  await load(file(...rows, 'JAM,8,02 10:30'), options)
  expect(await levels(options.branch)).toEqual({ TEA: '5', MUG: '1', JAM: '8' })
})

test('in a growing file, a recount may return to an earlier figure', async () => {
  const branch = newSku()
  const rows = []
  for (const found of ['10', '12', '10']) {
    rows.push(`TEA,${found},02 10:00`)
    await load(file(...rows), { as: 'counts', branch, duplicates: 'recount' })
    expect(await levels(branch)).toEqual({ TEA: found })
  }
})

test('a growing file may add a sale that looks like one which it still holds', async () => {
  const branch = newSku()
  await load(file('TEA,1,02 10:00:00'), { branch })
  await load(file('TEA,1,02 10:00:00', 'TEA,1,02 10:00:41'), { branch, skipShared: true })
  expect(await levels(branch)).toEqual({ TEA: '-2' })
})

test.each([
  [
    'with a time column',
    'Receipt,SKU,Qty,Date\n1,TEA,1,2026-03-02',
    'Receipt,SKU,Qty,Date\n1,TEA,1,2026-03-02 22:07',
  ],
  ['without its time column', 'SKU,Qty,Date\nTEA,1,2026-03-02 22:07', 'SKU,Qty,Date\nTEA,1,2026-03-02'],
  [
    'with receipts beside its ids',
    'Event ID,SKU,Qty,Date\ne1,TEA,1,2026-03-02 9:00',
    'Event ID,Receipt,SKU,Qty,Date\ne1,7,TEA,1,2026-03-02 9:00',
  ],
])('a file that comes again %s stops', async (_, first, again) => {
  const branch = newSku()
  await load(first, { branch })
  await expect(load(again, { branch })).rejects.toThrow(/seems to repeat imported rows/)
  await load(again.replace('03-02', '03-03'), { branch })
  expect(await levels(branch)).toEqual({ TEA: '-2' })
})

test("another till's sales, and the day's waste, are not taken for repeats", async () => {
  const branch = newSku()
  const sales = (till, time) => lines('Till,Receipt,SKU,Qty,Time', `${till},17,BAG,1,2026-03-02 ${time}`)
  await loadAll([sales(1, '09:12:31'), sales(2, '09:27:05')], { branch })
  await load(file('BAG,1,02 11:00'), { branch })
  await load(file('BAG,-1,02'), { as: 'movements', branch })
  expect(await levels(branch)).toEqual({ BAG: '-4' })
})

test('an invoice that comes again with another --at stops', async () => {
  const options = { as: 'receipts', branch: newSku(), at: '2026-03-02 09:00' }
  const invoice = (number) => lines('SKU,Qty,Invoice', `TEA,10,${number}`)
  await load(invoice('D77'), options)
  await expect(load(invoice('D77'), { ...options, at: '2026-03-04 09:07' })).rejects.toThrow(
    /seems to repeat/,
  )
  await load(invoice('D78'), { ...options, at: '2026-03-04 09:07' })
  expect(await levels(options.branch)).toEqual({ TEA: '20' })
})
