// One sample, in each form that a till or a spreadsheet might give it.

import { randomBytes } from 'node:crypto'
import { readFileSync, truncateSync } from 'node:fs'
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { checkFile } from '#dist/retail/import/stock/check-file'
import { importer, lines, read, workbook } from '../support/imports.js'
import { newSku, stockService } from '../support/retail.js'
import { anyStore, scratchFile } from '../support/stores.js'

const service = stockService(anyStore)
const { load, levels } = importer(service)
const zone = 'Asia/Tehran'

const CLEAN = lines(
  'Receipt,SKU,Quantity,Time',
  '1001,0012,1250.5,2024-05-20T14:30:00+03:30',
  '1002,چاي,1,2024-05-20T09:05:07+03:30',
  '1002,چاي,1,2024-05-20T09:05:07+03:30',
  '1003,6260000000017,-0.125,2024-05-03T00:00:00+03:30',
)
const LEVELS = { '0012': '-1250.5', چاي: '-2', 6260000000017: '0.125' }

const persian = (text) => text.replace(/\d/g, (digit) => '۰۱۲۳۴۵۶۷۸۹'[digit])
const arabic = (text) => text.replace(/\d/g, (digit) => '٠١٢٣٤٥٦٧٨٩'[digit])
function windows1256(text) {
  const all = new TextDecoder('windows-1256').decode(Uint8Array.from({ length: 256 }, (_, byte) => byte))
  return Buffer.from([...text].map((character) => all.indexOf(character)))
}
const IRANIAN = lines(
  'گزارش فروش',
  '',
  'شماره فاكتور,كد كالا,تعداد,تاريخ,ساعت',
  '1001,0012,"1,250.5",1403/02/31,14:30',
  '1002,چاي,1,1403/02/31,09:05:07',
  '1002,چاي,1,1403/02/31,09:05:07',
  '1003,6260000000017,0.125-,1403/02/14,00:00',
)
const VIETNAMESE = lines(
  'SỐ HÓA ĐƠN;Mã hàng;Số lượng;Thời gian',
  '1.003;6260000000017;-0,125;03/05/2024 12:00:00 SA',
  '1.001;0012;1.250,5;20/05/2024 2:30:00 CH',
  '1.002;چاي;1;20/05/2024 9:05:07 SA',
  '1.002;چاي;1;20/05/2024 9:05:07 SA',
)
const at = (time) => new Date(`2024-05-${time}Z`)
const CELLS = [
  [1001, '0012', 1250.5, at('20T14:30:00')],
  [1002, 'چاي', 1, at('20T09:05:07')],
  [1002, 'چاي', (0.1 + 0.2) / 0.3, at('20T09:05:07')],
  [1003, 6260000000017, -0.125, at('03T00:00:00')],
]
const HEADER = ['Receipt', 'SKU', 'Quantity', 'Time']
const apart = ([receipt, sku, quantity, time]) => [
  receipt,
  sku,
  quantity,
  new Date(time.toISOString().slice(0, 10)),
  { value: (time.getTime() % 86_400_000) / 86_400_000, format: 'h:mm:ss' },
]

function edited(content, part, pattern, replacement) {
  const parts = unzipSync(content)
  const [before, after] = [strFromU8(parts[part]), strFromU8(parts[part]).replace(pattern, replacement)]
  expect(after).not.toBe(before)
  return zipSync({ ...parts, [part]: strToU8(after) })
}

const FORMS = {
  'as TSV in UTF-16': () =>
    Buffer.from(`\uFEFF${CLEAN.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`, 'utf16le'),
  'as big-endian UTF-16': () => Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16(),
  'with bars, under a line that says so': () => `sep=|\n${CLEAN.replaceAll(',', '|')}`,
  'in Persian, with Jalali dates': () =>
    `\uFEFF${persian(IRANIAN).replaceAll('ك', 'ک').replace('تاريخ', 'تاریخ')}`,
  'in Arabic digits': () => arabic(IRANIAN).replace('"١,٢٥٠.٥"', '١٬٢٥٠٫٥'),
  'in a legacy code page that is named': () => windows1256(IRANIAN),
  'in Vietnamese, with decimal commas': () => VIETNAMESE,
  'in decomposed Vietnamese': () => VIETNAMESE.normalize('NFD'),
  'as a workbook': () => workbook({ Sales: [HEADER, ...CELLS] }),
  'as a workbook with a cover, a title, and date and time apart': () =>
    workbook({
      Cover: [['Monthly report']],
      Sales: [['May'], [], ['Receipt', 'SKU', 'Quantity', 'Date', 'Time'], [], ...CELLS.map(apart)],
    }),
  'as a workbook whose formats add the leading zeros': () =>
    workbook({
      Sales: [
        HEADER,
        CELLS[0].with(1, { value: 12, format: '0000' }).with(0, { value: 1001, format: '000000' }),
        ...CELLS.slice(1),
      ],
    }),
  'as a workbook that counts from 1904': async () => {
    const earlier = CELLS.map((row) => row.with(3, new Date(row[3] - 1462 * 86_400_000)))
    return edited(
      await workbook({ Sales: [HEADER, ...earlier] }),
      'xl/workbook.xml',
      /<workbookPr[^>]*>/,
      '<workbookPr date1904="true"/>',
    )
  },
  'as a workbook with a hidden copy': async () =>
    edited(
      await workbook({ Old: [HEADER, CELLS[0]], Sales: [HEADER, ...CELLS] }),
      'xl/workbook.xml',
      'name="Old"',
      '$& state="hidden"',
    ),
  'as LibreOffice saves it': () => readFileSync(new URL('./libreoffice.xlsx', import.meta.url)),
}

test.each(Object.keys(FORMS))(
  'the sample %s gives the same levels, and after the clean file changes nothing',
  async (form) => {
    const content = await FORMS[form]()
    const options = { zone, encoding: form.includes('legacy') ? 'windows-1256' : undefined }
    const [alone, second] = [newSku(), newSku()]
    await load(content, { ...options, branch: alone })
    expect(await levels(alone)).toEqual(LEVELS)

    await load(CLEAN, { branch: second })
    expect(await load(content, { ...options, branch: second })).toMatchObject({ imported: 0, repeated: 4 })
    expect(await levels(second)).toEqual(LEVELS)
  },
)

test('a legacy code page is refused by the name of --encoding, however far down it shows', async () => {
  const late = Buffer.from(lines('SKU,Qty,Note', ...Array(20_000).fill('TEA,1,tea'), 'TEA,1,café'), 'latin1')
  for (const content of [windows1256(IRANIAN), late, Buffer.from(CLEAN.replaceAll('چاي', 'TEA'), 'utf16le')])
    await expect(read(content, { branch: 'A', at: '2026-01-01T00:00Z' })).rejects.toThrow(
      /not UTF-8 text.*--encoding/,
    )
  await expect(read(CLEAN, { encoding: 'persian' })).rejects.toThrow(
    /--encoding "persian" is not an encoding/,
  )
})

const options = { zone, branch: 'A' }

test('of several sheets with rows, one must be chosen', async () => {
  const content = await workbook({ May: [HEADER, CELLS[0]], June: [HEADER, CELLS[1]], July: [HEADER] })
  await expect(read(content, options)).rejects.toThrow(/sheets "May", "June" each have rows.*--sheet/)
  await expect(read(content, { ...options, sheet: 'April' })).rejects.toThrow(
    /no sheet "April".*"May", "June", "July"/,
  )
  expect((await read(content, { ...options, sheet: 'june' })).rows).toMatchObject([{ sku: 'چاي' }])
})

test("a workbook's number needs no guess, and its bare date is no midnight", async () => {
  const content = await workbook({ Sales: [HEADER, [1, 'TEA', 1.125, at('20T00:00:00')]] })
  expect((await read(content, options)).rows).toMatchObject([{ quantity: '-1.125' }])
  await expect(read(content, { ...options, as: 'counts' })).rejects.toThrow(
    /has no time, which a count needs/,
  )
})

test.each([
  [
    'that its format turns into another',
    { value: 12, format: '"SP"0000' },
    /Row 3, column "SKU": 12 is a number that its cell's format/,
  ],
  ['with more digits than it keeps', 6.26e18, /a code that a spreadsheet has turned into a number/],
  ['with decimals', 12.1, /a code that a spreadsheet has turned into a number/],
  ['that became a date', at('03T00:00:00'), /a code that a spreadsheet has turned into a date/],
])("a workbook's code %s is refused", async (_, sku, message) => {
  await expect(read(await workbook({ Sales: [HEADER, [], CELLS[0].with(1, sku)] }), options)).rejects.toThrow(
    message,
  )
})

test('a workbook past a limit, or that is none, is refused with the cause', async () => {
  const content = await workbook({ Sales: [HEADER, ...CELLS] })
  // All but its start is a hole, so reading it would give another message.
  const large = scratchFile(content, 'large.xlsx')
  truncateSync(large, 50_000_001)
  await expect(checkFile(large, { as: 'sales', ...options }, () => {})).rejects.toThrow(
    /over the limit of 50 MB/,
  )

  // Only its directory says so, and it is believed.
  const swollen = Buffer.from(zipSync({ 'xl/sheet.xml': randomBytes(700_000) }))
  swollen.writeUInt32LE(600e6, swollen.lastIndexOf('PK\x01\x02') + 24)
  await expect(read(swollen, options)).rejects.toThrow(/unpacks to over the limit of 500 MB/)

  for (const broken of [content.subarray(0, 1000), zipSync({ 'sales.csv': strToU8(CLEAN) })])
    await expect(read(broken, options)).rejects.toThrow(/not a workbook that can be read/)
  await expect(read(Buffer.from('d0cf11e0a1b11ae1', 'hex'), options)).rejects.toThrow(/old .xls workbook/)
})

test.each([
  [
    'an error',
    '<c r="A2" t="e"><f>VLOOKUP(1,B:C,2)</f><v>#N/A</v></c>',
    /Row 2, column "Branch": "#N\/A" is a spreadsheet's error/,
  ],
  [
    'a formula without its value',
    '<c r="A2"><f>B2</f><v/></c>',
    /Row 2, column "Branch": is a formula without its value/,
  ],
])('%s in a workbook is not taken for an empty cell', async (_, cell, message) => {
  const content = await workbook({
    Sales: [
      ['Branch', ...HEADER],
      ['A', ...CELLS[0]],
    ],
  })
  await expect(
    read(edited(content, 'xl/worksheets/sheet1.xml', /<c r="A2".*?<\/c>/, cell), options),
  ).rejects.toThrow(message)
})

test('a time of printing above the header does not make bare dates midnights', async () => {
  const content = await workbook({
    Count: [[at('21T08:15:00')], ['Date', 'SKU', 'Qty'], [at('20T00:00:00'), 'TEA', 7]],
  })
  await expect(read(content, { ...options, as: 'counts' })).rejects.toThrow(
    /has no time, which a count needs/,
  )
})

test('a sheet that goes on without a header is not dropped in silence', async () => {
  await expect(read(await workbook({ One: [HEADER, CELLS[0]], Two: [CELLS[1]] }), options)).rejects.toThrow(
    /"One", "Two" each have rows/,
  )
})
