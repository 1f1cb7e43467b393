import fc from 'fast-check'
import { expect, test } from 'vitest'
import { QuantityReader } from '#dist/retail/import/reading/numbers'
import { TimeReader } from '#dist/retail/import/reading/times'
import { formatQuantity } from '#dist/retail/quantity'
import { lines, read } from '../support/imports.js'

async function quantities(cells, options, separator = ';') {
  const rows = cells.map((cell) => `TEA${separator}"${cell}"`)
  const given = { as: 'movements', branch: 'A', at: '2026-07-01T09:00Z', ...options }
  const file = await read(lines(`SKU${separator}Qty`, ...rows), given)
  return file.rows.sort((a, b) => a.number - b.number).map(({ quantity }) => quantity)
}

async function times(cells, options) {
  const file = await read(lines('SKU;Qty;Date', ...cells.map((cell) => `TEA;1;${cell}`)), {
    branch: 'A',
    zone: 'UTC',
    ...options,
  })
  return file.rows
    .sort((a, b) => a.number - b.number)
    .map(({ time }) => new Date(time.micros / 1000).toISOString().slice(0, 16))
}

test.each([
  ['1,5', '1.5'],
  ['0,375', '0.375'],
  ['1234,567', '1234.567'],
  ['1.234,5', '1234.5'],
  ['1,234.5', '1234.5'],
  ['1,000,000', '1000000'],
  ['1.000.000', '1000000'],
  ['1,00,000', '100000'],
  ['1 000', '1000'],
  ['1\u202f234,5', '1234.5'],
  ["1'234.5", '1234.5'],
  ['۱٬۲۳۴٫۵', '1234.5'],
  ['١٫٢٥٠', '1.25'],
  ['\u200f۱۲-', '-12'],
  ['\u22122', '-2'],
  ['(2.5)', '-2.5'],
  ['+3', '3'],
  ['۲/۵', '2.5'],
  ['.5', '0.5'],
  ['3.75e-01', '0.375'],
  ['2.000000E+02', '200'],
  ['１２', '12'],
  ['999999999999.999999', '999999999999.999999'],
])('the quantity %s is %s', async (cell, quantity) => {
  expect(await quantities([cell])).toEqual([quantity])
})

test.each([
  '1,2,3',
  '12,34,5',
  '1.2.3',
  '1 2',
  '--1',
  '-(1)',
  '1/2',
  '2 kg',
  '$2',
  'NaN',
  '-',
  '.',
  '6.26E+12',
  '0x10',
])('%s is no quantity', async (cell) => {
  await expect(quantities([cell])).rejects.toThrow(/Row 2, column "Qty": .* is not a number/)
})

test('1,000 is read by what the rest of its column shows, wherever that stands, or else by the option', async () => {
  expect(await quantities(['1,000', '2', '2.5'])).toEqual(['1000', '2', '2.5'])
  expect(await quantities(['2,5', '1,000', '1.000'])).toEqual(['2.5', '1', '1000'])
  expect(await quantities(['1,000'], { decimal: 'point' })).toEqual(['1000'])
  expect(await quantities(['1,000'], { decimal: 'comma' })).toEqual(['1'])
  await expect(quantities(['2.5', '2,5'])).rejects.toThrow(
    /Row 3.*"2,5" does not go with a decimal point, as row 2 shows/,
  )
  await expect(quantities(['2.5'], { decimal: 'comma' })).rejects.toThrow(
    /a decimal comma, as --decimal says/,
  )
})

test.each([',', ';', '\t'])(
  '1,000 that nothing settles is refused, with cells parted by %j',
  async (separator) => {
    for (const cells of [
      ['1,000', '2'],
      ['1.250', '1,000'],
    ])
      await expect(quantities(cells, {}, separator)).rejects.toThrow(
        /is ambiguous.*--decimal point.*--decimal comma/,
      )
  },
)

test('1.250 has a decimal point where commas part the cells, unless its column shows otherwise', async () => {
  expect(await quantities(['1.250'], {}, ',')).toEqual(['1.25'])
  expect(await quantities(['1.250', '2,5'], {}, ',')).toEqual(['1250', '2.5'])
})

test('a quantity as any locale writes it is read rightly, or not at all', () => {
  const locales = ['en', 'en-IN', 'de', 'de-CH', 'fr', 'vi', 'fa', 'ar-EG', 'sv']
  const property = fc.property(
    fc.integer({ min: -2e9, max: 2e9 }),
    fc.nat(4),
    fc.constantFrom(...locales),
    (units, places, locale) => {
      const text = (units / 10 ** places).toLocaleString(locale, { maximumFractionDigits: places })
      const right = BigInt(units) * 10n ** BigInt(6 - places)
      const mark = (1.5).toLocaleString(locale).includes(',') ? 'comma' : 'point'
      expect(formatQuantity(new QuantityReader(mark).read(text, 1))).toBe(formatQuantity(right))
      if (/^\W*[1-9]\d{0,2}[.,]\d{3}$/.test(text))
        expect(() => new QuantityReader().read(text, 1)).toThrow(/ambiguous/)
      else expect(new QuantityReader().read(text, 1)).toBe(right)
    },
  )
  fc.assert(property, { seed: 2026, numRuns: 2000 })
})

test.each([
  '2024-05-20 14:30',
  '2024/5/20 2:30 PM',
  '2024.05.20. 14:30:00',
  '20240520T143000Z',
  '20240520 14:30',
  '20/05/2024 14:30',
  '20.05.2024, 14:30',
  '5/20/2024 2:30:00\u202fp.m.',
  '5/20/24 14:30',
  '20 May 2024 14:30',
  '20-May-24 14:30',
  'May 20th, 2024 at 2:30pm',
  'Mon, 20 May 2024 14:30:00 GMT',
  'Monday, 20/05/2024 18:00 +0330',
  '2024-05-20 21:30 GMT+7',
  '14:30 20/05/2024',
  '20/05/2024 2:30:00 CH',
  'ngày 20 tháng 5 năm 2024 14h30',
  '1403/02/31 14:30',
  '۱۴۰۳/۰۲/۳۱ ۱۴:۳۰',
  '\u200f١٤٠٣/٢/٣١ ٢:٣٠ ب.ظ',
  '۱۴:۳۰ - ۱۴۰۳/۰۲/۳۱',
  '31/02/1403 14:30',
  '14030231 14:30',
  '1403/02/31-14:30',
  '1403/02/31 ساعت 14:30',
  '1403/02/31 ب.ظ 02:30',
  '20240520143000',
  '20.05.2024 14:30 Uhr',
  '2024-05-20 09:30-05:00',
  'دوشنبه ۳۱ اردیبهشت ۱۴۰۳ ۱۴:۳۰',
  '31 Ordibehesht 1403 14:30',
])('%s is half past two on 20 May 2024', async (cell) => {
  expect(await times([cell])).toEqual(['2024-05-20T14:30'])
})

test.each([
  ['1403/02/31', '2024-05-20T00:00'],
  ['۱۴۰۳/۰۲/۳۱', '2024-05-20T00:00'],
  ['1403/12/30', '2025-03-20T00:00'],
  ['2024-05-20 12:05 AM', '2024-05-20T00:05'],
  ['2024-05-20 12:05 PM', '2024-05-20T12:05'],
  ['04/04/2026', '2026-04-04T00:00'],
])('%s is %s', async (cell, time) => {
  expect(await times([cell])).toEqual([time])
})

test.each([
  ['1404/12/30', /not a real date in the Jalali calendar/],
  ['1403/07/31', /not a real date in the Jalali calendar/],
  ['31/04/2026', /not a real date/],
  ['2567/05/20', /not between 1900 and 2199, nor a Jalali date/],
  ['20 May 1403', /is not a date/],
  ['۰۳/۰۲/۳۱', /does not say its century/],
  ['45432.6', /spreadsheet's number for a date/],
  ['2024-05-20 14:30 AM', /not a real time/],
  ['2024-05-20 24:30', /not a real time/],
  ['2024-05-20 14:30 EST', /ends in EST/],
  ['2024-05-20 09:00-10:00', /range of hours/],
  ['14:30', /has no date/],
  ['03/04/2026', /2026-04-03 with --date-order dmy, or 2026-03-04 with --date-order mdy/],
  ['25/03/26', /2026-03-25 with --date-order dmy, or 2025-03-26 with --date-order ymd/],
])('the date %s is refused', async (cell, message) => {
  await expect(times([cell])).rejects.toThrow(message)
})

test('03/04/2026 is read by what the rest of its column shows, or else by the option', async () => {
  expect(await times(['03/04/2026', '13/04/2026'])).toEqual(['2026-04-03T00:00', '2026-04-13T00:00'])
  expect(await times(['03/04/2026', '03/14/2026'])).toEqual(['2026-03-04T00:00', '2026-03-14T00:00'])
  expect(await times(['03/04/2026'], { dateOrder: 'dmy' })).toEqual(['2026-04-03T00:00'])
  await expect(times(['13/04/2026', '04/13/2026'])).rejects.toThrow(
    /does not go with the day first, as row 2 shows/,
  )
})

test("a day in each week of sixty years, as the runtime's own Jalali calendar writes it, is that day", () => {
  const jalali = new Intl.DateTimeFormat('fa-IR', { timeZone: 'UTC' })
  const reader = new TimeReader({ zone: 'UTC' })
  for (let ms = Date.UTC(1990, 0, 1); ms < Date.UTC(2050, 0, 1); ms += 7 * 86_400_000)
    expect(reader.read(`${jalali.format(ms)} 0:00Z`, '', 1).micros).toBe(ms * 1000)
})
