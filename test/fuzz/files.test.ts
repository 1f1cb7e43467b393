import { readFileSync } from 'node:fs'
import { deserialize } from 'node:v8'
import { stringify } from 'csv-stringify/sync'
import fc from 'fast-check'
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { ImportError } from '#dist/retail/import/options'
import { readSheets } from '#dist/retail/import/reading/workbook/sheets'
import { checkFile } from '#dist/retail/import/stock/check-file'
import { workbook } from '../support/imports.js'
import { damaged, fuzz, mutated, pumped, unlessRefused, withoutHanging } from './fuzzing.js'

const TIME = '2026-03-04T09:30:00Z'
const orRefused = (work) => unlessRefused(ImportError, /\w \w.*\.$/s, work)

/** Each row as `SKU quantity`, in the file's order. */
async function read(content) {
  const upload = { name: 'file', bytes: Buffer.from(content) }
  const file = await checkFile(upload, { as: 'movements', branch: 'A', zone: 'UTC' }, () => {})
  const rows = [...file.rows()].sort((a, b) => a.number - b.number)
  file.close()
  return rows.map(({ sku, quantity }) => `${sku} ${quantity}`)
}

describe('A text file', () => {
  const PIECES = [...',;\t"\n\r 0.-', '""', '\r\n', '="', '#N/A']
  const sale = fc.record({
    SKU: fc.constantFrom('TEA', '0012', 'چای', 'A-1'),
    Qty: fc.constantFrom('1', '-2', '2.5', '1250'),
    Time: fc.constant(TIME),
    Note: fc.constantFrom('', 'loose', 'a, b; c', '12" tin'),
  })
  const sheets = fc.record({
    sales: fc.array(sale, { minLength: 1, maxLength: 6 }),
    columns: fc.shuffledSubarray(['SKU', 'Qty', 'Time', 'Note'], { minLength: 4 }),
    delimiter: fc.constantFrom(',', ';', '\t'),
    record_delimiter: fc.constantFrom('\n', '\r\n', '\r'),
    quoted: fc.boolean(),
  })
  const write = ({ sales, ...format }) => stringify(sales, { ...format, header: true })
  const said = ({ SKU, Qty }) => `${SKU} ${Qty}`

  test('gives every row that a slip has left whole, or is refused', () => {
    const inputs = sheets.chain((sheet) =>
      fc.tuple(fc.constant(sheet), mutated(fc.constant(write(sheet)), PIECES)),
    )
    return fuzz(inputs, 500, async ([sheet, text]) => {
      const rows = await orRefused(() => read(text))
      if (text === write(sheet)) expect(rows).toEqual(sheet.sales.map(said))
      if (!rows) return false
      const [header, ...written] = write(sheet).split(sheet.record_delimiter)
      const [first, ...lines] = text.split(/\r\n?|\n/)
      // A row that has lost a quote and cells as well may make one sound row with the next, and nothing tells.
      const maimed = (line) =>
        line.includes('"') && line.replace('a, b; c', '').split(sheet.delimiter).length < 4
      for (const line of first === header && !lines.some(maimed) ? lines : []) {
        const whole = sheet.sales[written.indexOf(line)]
        if (!whole) continue
        expect(rows).toContain(said(whole))
        rows.splice(rows.indexOf(said(whole)), 1)
      }
      return true
    })
  })

  test('whose row is cut short within quotes does not take the end of the next', async () => {
    const text = `Qty,Time,Note,SKU\n1,${TIME},"lo\n2,${TIME},"tin",TEA\n`
    await expect(read(text)).rejects.toThrow('Row 2 opens a quote that runs on')
  })

  test.each([19, 20, 30, 1000, 5000])(
    'of %i rows is read to its end, whenever the search for its header stops',
    async (rows) => {
      expect(await read(`Qty,Time,SKU\n${`1,${TIME},چای\n`.repeat(rows)}`)).toHaveLength(rows)
    },
  )

  test('whose bytes are damaged, in UTF-8 or UTF-16, is read or refused', () => {
    const files = fc
      .tuple(sheets, fc.constantFrom('utf8', 'utf16le'))
      .map(([sheet, encoding]) => Buffer.from(`\ufeff${write(sheet)}`, encoding))
    return fuzz(damaged(files), 200, (bytes) => orRefused(() => read(bytes)))
  })

  test('with a long run in it is judged in linear time', () =>
    fuzz(pumped(sheets.map(write), [...PIECES, '\u0301\u0316'], 20_000), 15, (text) =>
      orRefused(() => read(text)),
    ))
})

describe('A workbook', async () => {
  const date = new Date(TIME)
  const written = await workbook({
    Sales: [
      ['SKU', 'Qty', 'Time'],
      ['TEA', 125, date],
      [{ value: 12, format: '0000' }, -2.5, date],
    ],
  })
  const parts = unzipSync(written)
  const SHEET = 'xl/worksheets/sheet1.xml'
  const withPart = (name, text) => zipSync({ ...parts, [name]: strToU8(text) })
  const withCell = (cell) => withPart(SHEET, strFromU8(parts[SHEET]).replace(/<c r="B2".*?<\/c>/, cell))
  const stored = Buffer.from(zipSync(parts, { level: 0 }))

  test('whose archive is damaged is refused, unless all that it says is unharmed', async () => {
    const archives = [written, stored, readFileSync(new URL('../import/libreoffice.xlsx', import.meta.url))]
    const rowsIn = async (bytes) =>
      (await readSheets(bytes)).map(({ name, blocks }) => [name, blocks.map(deserialize)])
    const right = await Promise.all(archives.map(rowsIn))
    const anywhere = fc
      .nat(2)
      .chain((index) => fc.tuple(fc.constant(index), damaged(fc.constant(archives[index]))))
    // Most of an archive says nothing of the cells, so some damage is aimed at a value.
    const at = stored.indexOf('<v>125') + 3
    const inValue = damaged(fc.constant('125')).map((value) => [
      1,
      Buffer.concat([stored.subarray(0, at), value, stored.subarray(at + 3)]),
    ])
    await fuzz(fc.oneof({ arbitrary: anywhere, weight: 5 }, inValue), 400, async ([index, bytes]) => {
      const sheets = await orRefused(() => rowsIn(bytes))
      if (sheets) expect(sheets).toEqual(right[index])
      return sheets
    })
  })

  test('whose XML is damaged is read or refused', () => {
    const pieces = [...'<>/"=& 019AZ', '<c>', '</c>', '<v>', '<f/>', ' t="e"', ' t="s"', ' s="9"', '99999999']
    const inputs = fc
      .constantFrom(SHEET, SHEET, ...Object.keys(parts).filter((name) => name.startsWith('xl/')))
      .chain((name) => fc.tuple(fc.constant(name), mutated(fc.constant(strFromU8(parts[name])), pieces)))
    return fuzz(inputs, 200, ([name, text]) => orRefused(() => readSheets(Buffer.from(withPart(name, text)))))
  })

  test('with one bit turned does not give another quantity', async () => {
    expect(await read(stored)).toEqual(['TEA 125', '0012 -2.5'])
    const turned = Buffer.from(stored)
    turned[turned.indexOf('<v>125') + 3] ^= 2
    await expect(read(turned)).rejects.toThrow(/sheet1.xml is damaged/)
  })

  test('names the limit of a row', async () => {
    const cell = `<c r="B2" t="str"><v>${'1'.repeat(2 ** 20)}</v></c>`
    await expect(readSheets(Buffer.from(withCell(cell)))).rejects.toThrow(
      /Row 2 of sheet "Sales" .* limit of 1 MiB/,
    )
  })

  test('is not refused for a stray cell in a hidden sheet', async () => {
    const both = unzipSync(await workbook({ Old: [['SKU']], Sales: [['SKU']] }))
    const edited = (name, from, to) => ({ [name]: strToU8(strFromU8(both[name]).replace(from, to)) })
    const stray = edited(SHEET, '</row>', '</row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>')
    const hidden = edited('xl/workbook.xml', 'name="Old"', 'name="Old" state="hidden"')
    const sheetsOf = (changes) => readSheets(Buffer.from(zipSync({ ...both, ...changes })))
    await expect(sheetsOf(stray)).rejects.toThrow('limit of 2 GB')
    expect(await sheetsOf({ ...stray, ...hidden })).toMatchObject([{ name: 'Sales' }])
  })

  test.each([' ', '0x10'])('whose number is %j does not give 0 or 16', async (text) => {
    await expect(read(withCell(`<c r="B2"><v>${text}</v></c>`))).rejects.toThrow(
      /Row 2, column "Qty": "#NUM!"/,
    )
  })

  test.each([
    [SHEET, `<f/>${'<c r="A1">'.repeat(100_000)}`],
    ['xl/styles.xml', 'cellXfs '.repeat(100_000)],
  ])('with tags in %s that are never closed is refused without a hang', (name, text) =>
    withoutHanging(() => expect(readSheets(Buffer.from(withPart(name, text)))).rejects.toThrow(ImportError)),
  )
})
