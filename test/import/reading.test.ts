import { expect, test } from 'vitest'
import { read } from '../support/imports.js'

const HEADER = 'Receipt,Branch,SKU,Quantity,Time'
const ROWS = [
  '7,A,0012,2,2026-07-01T09:00:00Z',
  '7,A,0012,2,2026-07-01T09:00:00Z',
  '8,A,TEA,-0.25,2026-07-01T10:30:00Z',
]
const CLEAN = `${[HEADER, ...ROWS].join('\n')}\n`
const oneRow = ({ sku = 'TEA', quantity = '1', time = '2026-07-01T09:00:00Z' }) =>
  `${HEADER}\n7,A,${sku},${quantity},${time}\n`

test('identical lines are separate sales, a negative one is a return, and leading zeros stay', async () => {
  const { rows, ids } = await read(CLEAN)
  expect(rows.map(({ sku, quantity }) => [sku, quantity])).toEqual([
    ['0012', '-2'],
    ['0012', '-2'],
    ['TEA', '0.25'],
  ])
  expect(new Set(ids).size).toBe(3)
})

test("a row's id is what earlier imports stored", async () => {
  // sha256 of "sales\nA\n\n7\nTEA\n-1\n1782896400000000".
  expect((await read(oneRow({}))).ids).toEqual(['8fd972a64c4d46f4cf71fb0f9693294a-1'])
})

test.each([
  ['with CRLF and a byte-order mark', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['with CR alone', CLEAN.replaceAll('\n', '\r')],
  ['as UTF-16 with tabs', Buffer.from(`\uFEFF${CLEAN.replaceAll(',', '\t')}`, 'utf16le')],
  ['with semicolons', CLEAN.replaceAll(',', ';')],
  ['with every cell quoted', CLEAN.replace(/[^,\n]+/g, '"$&"')],
  ['with spaces around cells', CLEAN.replaceAll(',', ' , ')],
  ['under a title, with empty rows', `Sales, July\n\n${CLEAN.replaceAll('\n', '\n,,,,\n')}`],
  ['with rows that end in a separator', [HEADER, ...ROWS.map((row) => `${row},`)].join('\n')],
  ['with a space before a quote', CLEAN.replace(',TEA', ', "TEA"')],
  ['with codes guarded from a spreadsheet', CLEAN.replaceAll('0012', '="0012"')],
  [
    'with tabs and an empty column',
    CLEAN.replaceAll(',A,', ',A,,').replace('Branch', 'Branch,Note').replaceAll(',', '\t'),
  ],
  ['with a note of several lines', CLEAN.replace('Time', 'Time,Note').replaceAll('Z', 'Z,"a,b,c,\nd,e,f"')],
  ['with Sold beside On Hand', CLEAN.replace('Quantity,Time', 'Sold,Time,On Hand').replaceAll('Z', 'Z,340')],
  [
    'with a mapped time beside a business date',
    CLEAN.replace('Time', 'When,Date').replaceAll('Z', 'Z,2026-06-30'),
    { map: 'time=When' },
  ],
  ['sorted the other way', [HEADER, ...ROWS.toReversed()].join('\n')],
  [
    'with other spellings of its values',
    CLEAN.replace('TEA', 'tea').replace(',2,', ',۲.0,').replace('8,', '008,'),
  ],
  ['with other headers', CLEAN.replace(HEADER, 'invoice_no,STORE ID,StockCode,qty,Transaction Timestamp')],
  ['with mapped headers', CLEAN.replace('SKU', '"Ref, ours"'), { map: 'sku=ref, ours,time=Time' }],
  [
    'in local time',
    CLEAN.replaceAll('T09:00:00Z', ' 10:00').replace('T10:30:00Z', ' 11:30:00'),
    { zone: 'Europe/London' },
  ],
  ['with date and time apart', CLEAN.replace('Time', 'Date,Time').replaceAll('01T', '01,')],
  ['without its branch', CLEAN.replace('Branch,', '').replaceAll(',A,', ','), { branch: 'a' }],
  [
    'with a Latin-1 description',
    Buffer.from(CLEAN.replace('Time', 'Time,Note').replaceAll('Z', 'Z,£1 12" tin'), 'latin1'),
    { encoding: 'latin1' },
  ],
])('the same rows %s are the same events', async (_, content, options) => {
  const [clean, other] = [await read(CLEAN), await read(content, options)]
  expect(other.ids).toEqual(clean.ids)
  expect(other.id).toBe(clean.id)
})

test.each([
  [CLEAN.replace('SKU', 'Ref'), {}, /no sku column. The columns are "Receipt", "Branch", "Ref".*--map sku=/],
  [CLEAN, { map: 'quantity=Sold' }, /no column "Sold"/],
  [CLEAN, { map: 'price=Cost' }, /--map has "price=Cost"/],
  [CLEAN.replace('Receipt', 'Qty'), {}, /"Qty" and "Quantity" could each be the quantity column/],
  [CLEAN.replace('Branch', 'Where'), {}, /no branch column.*--branch CODE/],
  [CLEAN, { branch: 'B' }, /Row 2, column "Branch": "A" is not --branch B/],
  [CLEAN.replace('Time', 'When'), {}, /no time column.*--at/],
  [CLEAN, { zone: 'London' }, /--zone "London" is not a time zone/],
  [
    oneRow({ quantity: '1.0000001' }),
    {},
    /Row 2, column "Quantity": "1.0000001" has more than 6 decimal places/,
  ],
  [oneRow({ quantity: '"1,000"' }), {}, /"1,000" is ambiguous/],
  [
    'Time,Branch,SKU,Quantity,Note\n2026-07-01T09:00Z,A,TEA,1,000,\n',
    {},
    /Row 2 has 6 cells, and the header has 5/,
  ],
  [oneRow({ quantity: '1.250' }).replaceAll(',', ';'), {}, /"1.250" is ambiguous/],
  [
    oneRow({ sku: '6.26E+12' }),
    {},
    /column "SKU": "6.26E\+12" is a code that a spreadsheet has turned into a number/,
  ],
  [Buffer.from(oneRow({ sku: 'CAFÉ' }), 'latin1'), {}, /not UTF-8/],
  [oneRow({ sku: '940996.0' }), {}, /"940996.0" is a code that a spreadsheet/],
  [oneRow({ sku: '"TEA' }), {}, /Row 2 opens a quote that is never closed/],
  [`${CLEAN}9,A,TE`, {}, /Row 5 has 3 cells.*cut short/],
  [oneRow({ time: '2026-07-01 09:00' }), {}, /has no time zone; name it with --zone/],
  [oneRow({ time: '2026-02-30 09:00' }), { zone: 'UTC' }, /not a real date/],
  [
    oneRow({ time: '2026-07-01' }),
    { as: 'counts', zone: 'UTC' },
    /has no time, which a count needs.*--time-of-day/,
  ],
  [oneRow({ time: '2126-07-01T09:00Z' }), { as: 'counts' }, /is in the future/],
  [`${oneRow({})}8,A,tea,3,2026-07-01T09:20:00Z`, { as: 'counts' }, /Rows 2 and 3 both count TEA at A/],
  ['', {}, /The file is empty/],
  [CLEAN.replace('8,A', '8,A.'), {}, /both the branches "A" and "A."/],
  [
    `${HEADER},Name\n${ROWS[0]},"BIG MUG\n${ROWS[1]},CUP\n${ROWS[2]},PIZZA 12"\n`,
    {},
    /Row 2 opens a quote that runs on/,
  ],
  ['Time,Branch,SKU,Quantity,Price\n2026-07-01T09:00Z,A,TEA,1', {}, /file may be cut short/],
  [`SKU,Quantity,Branch,Time\nTEA,1,A,2026-07-01T09:00Z\n${CLEAN}`, {}, /Row 3 has 5 cells/],
  [CLEAN.replace('Quantity', 'On Hand'), {}, /no quantity column/],
  [
    CLEAN.replace('Receipt', 'Date').replace('7,', '2026-07-02,'),
    {},
    /"2026-07-02" does not go with the time/,
  ],
  [oneRow({ sku: '#N/A' }), {}, /is a spreadsheet's error/],
  ['SKU,Qty\nTEA,9\nTotal,9\n', { branch: 'A', at: '2026-07-01T09:00Z' }, /"Total" is a spreadsheet's total/],
])('a file that cannot be read rightly says why (%#)', async (content, options, message) => {
  await expect(read(content, options)).rejects.toThrow(message)
})

test.each(['1007.0', '"1,007"', '1.007', '1 007', '001007'])(
  'receipt %s is receipt 1007',
  async (receipt) => {
    expect((await read(oneRow({}).replace('\n7,', `\n${receipt},`))).rows).toMatchObject([
      { receipt: '1007' },
    ])
  },
)

test('tills number their receipts apart, so equal rows of two tills are two sales', async () => {
  const ofTill = (till) => read(oneRow({}).replace('Time', 'Time,Till').replace('Z', `Z,${till}`))
  expect((await ofTill(1)).ids).not.toEqual((await ofTill(2)).ids)
  expect((await ofTill('02')).ids).toEqual((await read(oneRow({}), { till: '2' })).ids)
})

test('rows of quantity 0 are skipped, except in a count', async () => {
  expect(await read(oneRow({ quantity: '0' }))).toMatchObject({ rowCount: 0, skipped: 1 })
  expect(await read(oneRow({ quantity: '0' }), { as: 'counts' })).toMatchObject({ rowCount: 1, skipped: 0 })
})

test('local times follow their zone through a change of the clocks', async () => {
  const times = ['2026-10-25 00:59', '2026-10-25 01:30', '2026-10-25 02:00', '2026-03-29 01:30']
  const file = await read([HEADER, ...times.map((time) => `7,A,TEA,1,${time}`)].join('\n'), {
    zone: 'Europe/London',
  })
  expect(file.rows.map(({ time }) => new Date(time.micros / 1000).toISOString().slice(5, 16))).toEqual([
    '10-24T23:59',
    '10-25T00:30',
    '10-25T02:00',
    '03-29T01:30',
  ])
  expect(file.atClockChange).toBe(2)
})

test('identical lines far apart in a large file are still told apart', async () => {
  const rows = Array.from(
    { length: 60_000 },
    (_, index) => `7,A,SKU-${index % 20_000},1,2026-07-01T09:00:00Z,${'x'.repeat(60)}`,
  )
  const { ids } = await read([`${HEADER},Note`, ...rows].join('\n'))
  expect(new Set(ids).size).toBe(60_000)
})

const AT = { branch: 'A', at: '2026-07-01T09:00Z' }

test.each([
  ['SKU,On Hand,Physical Count,Variance', 'A1,10,7,-3', 'counts', '7'],
  ['Mã hàng,Tồn kho,Thực tế', 'A1,10,7', 'counts', '7'],
  ['کد کالا,نام کالا,موجودی', 'A1,x,7', 'counts', '7'],
  ['SKU,Units,Sold (£)', 'A1,7,19.98', 'sales', '-7'],
  ['SKU,Units,% Change', 'A1,7,12', 'movements', '7'],
])('the quantity under %s is the right one', async (header, row, as, quantity) => {
  expect((await read(`${header}\n${row}\n`, { ...AT, as })).rows).toMatchObject([{ quantity }])
})

test.each([
  ['SKU,On Hand,Found\nA1,10,7\n', { ...AT, as: 'counts' }, /no quantity column/],
  ['SKU,Qty,Name,Note\nA1,1,"Big\nA2,2,12"\n', AT, /Row 2 opens a quote that runs on/],
  [
    'Date,SKU,Name,Qty\n20260304,A1,"Big,1\n20260304,A3,12",3\n',
    { branch: 'A', zone: 'UTC' },
    /opens a quote that runs on/,
  ],
  ['STT,Mã hàng,ĐVT,Số lượng\nA,B,C,1\n', AT, /Row 2 only numbers the columns/],
  ['کد کالا,تعداد,تاریخ\nA1,1,04/04/29\n', { branch: 'A', zone: 'UTC' }, /does not say its century/],
  ['<html><table><tr><td>SKU</td></tr></table>', AT, /web page/],
])('%j is not guessed at', async (content, options, message) => {
  await expect(read(content, options)).rejects.toThrow(message)
})

test.each(['Sub-total', '** TOTAL **', 'Summe', 'Tổng cộng :', 'جمع کل :', '01-Mar', '4711.00'])(
  '%s is a code only when it is said to be',
  async (sku) => {
    const content = `SKU,Qty\n${sku},2\n`
    await expect(read(content, AT)).rejects.toThrow(/--codes-as-written/)
    expect((await read(content, { ...AT, codesAsWritten: true })).rows).toMatchObject([
      { sku: sku.toUpperCase() },
    ])
  },
)

test.each(['Left at\nUnit 4, 12 High St', 'Black tea, loose, 250 g\nKeep dry', 'One\n\nTwo\nThree'])(
  'the note %j is no runaway quote',
  async (note) => {
    expect((await read(`SKU,Qty,Note\nA1,5,"${note}"\n`, AT)).rows).toMatchObject([{ quantity: '-5' }])
  },
)
