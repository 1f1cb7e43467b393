import fc from 'fast-check'
import { Temporal } from 'temporal-polyfill/full'
import { describe, expect, test } from 'vitest'
import { normalizeCode } from '#dist/retail/code'
import { readCode, readLabel } from '#dist/retail/import/reading/codes'
import { QuantityReader } from '#dist/retail/import/reading/numbers'
import { TimeReader } from '#dist/retail/import/reading/times'
import { searchText } from '#dist/retail/products/search'
import { formatQuantity, parseQuantity } from '#dist/retail/quantity'
import { exactly, fuzz, mutated, pumped, unlessRefused, withoutHanging } from './fuzzing.js'

/** These readers refuse with a RangeError whose phrase follows a field's name. The runtime's own have no such start. */
const orRefused = (work) => unlessRefused(RangeError, /^("|is |-?\d\S* (is|has) |null is )/, work)

const quantities = fc.tuple(fc.bigInt(-(10n ** 18n), 10n ** 18n), fc.nat(17)).map(([millionths, cut]) => {
  const digits = String(millionths < 0n ? -millionths : millionths).padStart(19, '0')
  const whole = BigInt(digits.slice(Math.min(cut, 12), 13))
  return `${millionths < 0n ? '-' : ''}${whole}.${digits.slice(13, 13 + (cut % 7))}`.replace(/\.$/, '')
})
const DIGITS = [...'0123456789']
/** Two accents that normalising must sort. */
const ACCENTS = '\u0301\u0316'

describe('A quantity', () => {
  test('in an event is read exactly, and refused only if it is no decimal or past a limit', () => {
    const inputs = fc.oneof(
      mutated(quantities, [...DIGITS, ...'+-.,e', '0000000']),
      quantities.map(Number),
      fc.double(),
    )
    return fuzz(inputs, 3000, async (input) => {
      const decimal =
        typeof input === 'number' ? Number.isFinite(input) : /^[+-]?(\d+\.?\d*|\.\d+)$/.test(input)
      const [digits, exponent] = decimal ? exactly(String(input)).split('e').map(BigInt) : []
      const millionths = exponent >= -6n ? digits * 10n ** (exponent + 6n) : undefined
      const read = await orRefused(() => parseQuantity(input))
      expect(read).toBe(millionths < 10n ** 18n && millionths > -(10n ** 18n) ? millionths : undefined)
      if (read !== undefined) expect(exactly(formatQuantity(read))).toBe(exactly(String(input)))
      return read !== undefined
    })
  })

  test('in a cell has the digits and the decimal place that are written there, or is refused', () => {
    const inputs = fc.constantFrom('en', 'en-IN', 'de', 'de-CH', 'fr', 'fa').chain((locale) => {
      const format = new Intl.NumberFormat(locale, { maximumFractionDigits: 6 })
      const cells = mutated(quantities.map(format.format), [...DIGITS, ...'+-.,() ', '①'], 2)
      return fc.tuple(cells, fc.constant(format.format(0.5).includes(',') ? ',' : '.'))
    })
    return fuzz(inputs, 3000, async ([cell, mark]) => {
      const read = await orRefused(() => new QuantityReader(mark === ',' ? 'comma' : 'point').read(cell, 1))
      if (read === undefined) return false
      const latin = cell.replace(/[۰-۹]/g, (digit) => digit.charCodeAt(0) - 0x6f0).replaceAll('３', '3')
      const [whole, fraction = ''] = latin
        .split(/٫/.test(latin) ? '٫' : mark)
        .map((part) => part.replace(/\D/g, ''))
      expect(exactly(formatQuantity(read))).toBe(
        exactly(`${/[-−(]/.test(cell) ? '-' : ''}${whole}.${fraction}`),
      )
      return true
    })
  })

  test.each(['2²', '10³', '1①'])('%s is not taken for plain digits', (cell) => {
    expect(() => new QuantityReader().read(cell, 1)).toThrow(`"${cell}" is not a number`)
  })
})

describe('A code', () => {
  const codes = fc.oneof(
    fc.constantFrom('tea-1', '0012', 'Cà phê', 'کالا۱۲', 'İǰΐς', 'x'.repeat(127)),
    fc.string({ unit: 'binary', maxLength: 3 }),
  )

  test('has one normal form, whatever its Unicode form, outer spaces or digits, or is refused', () =>
    fuzz(mutated(codes, ['a', 'ﷺ', 'ﬁ', '´', '\u0316', '\u0345']), 3000, async (text) => {
      const code = await orRefused(() => normalizeCode(text))
      const persian = text.replace(/\d/g, (digit) => '۰۱۲۳۴۵۶۷۸۹'[digit])
      for (const other of [text.normalize('NFD'), text.normalize('NFKC'), `\u200f ${text}\t`, persian])
        expect(await orRefused(() => normalizeCode(other))).toBe(code)
      if (code === undefined) return false
      expect(normalizeCode(code)).toBe(code)
      expect(code).toMatch(/^[^\p{Cc}\p{Cs}]{1,128}$/u)
      return true
    }))

  test('in a cell is what it would be in an event, or is refused', () =>
    fuzz(mutated(codes, [...DIGITS, '.0', 'E+', ',000', '-Mar', '#']), 1500, async (cell) => {
      await orRefused(() => readLabel(cell))
      const code = await orRefused(() => readCode(cell))
      if (code !== undefined && !cell.includes("'")) expect(code).toBe(normalizeCode(cell))
      return code !== undefined
    }))
})

describe('A time in a cell', () => {
  const ZONES = ['UTC', 'Europe/London', 'Asia/Tehran', 'America/Sao_Paulo', 'Australia/Lord_Howe']
  const SPELLINGS = [
    ['sv', 'ymd', { dateStyle: 'short' }],
    ['en-GB', 'dmy', { dateStyle: 'short' }],
    ['en-GB', 'dmy', { dateStyle: 'full' }],
    ['en-US', 'mdy', { dateStyle: 'medium' }],
    ['de', 'dmy', { dateStyle: 'medium' }],
    ['vi', 'dmy', { dateStyle: 'long' }],
    ['fa', 'ymd', { dateStyle: 'short' }],
    ['fa', 'dmy', { dateStyle: 'long' }],
  ].map(([locale, dateOrder, style]) => ({
    dateOrder,
    format: new Intl.DateTimeFormat(locale, { ...style, timeStyle: 'medium', timeZone: 'UTC' }).format,
  }))
  const seconds = fc.noBias(fc.integer({ min: 946_684_800, max: 2_500_000_000 }))
  const inputs = fc.tuple(fc.nat(SPELLINGS.length - 1), seconds, fc.constantFrom(...ZONES))
  const read = (cell, options) => new TimeReader({ zone: 'UTC', ...options }).read(cell, '', 1)

  test('is the instant that a locale wrote, and after a slip it is some real time or is refused', () => {
    const slipped = inputs.chain(([spelling, second, zone]) => {
      const pieces = [...DIGITS, ...'/-.: T+', ' PM', 'Z', 'Mar']
      const cells = mutated(fc.constant(SPELLINGS[spelling].format(second * 1000)), pieces, 2)
      return fc.tuple(fc.constant({ spelling, second, zone }), cells)
    })
    return fuzz(slipped, 1200, async ([{ spelling, second, zone }, cell]) => {
      const { format, dateOrder } = SPELLINGS[spelling]
      const time = await orRefused(() => read(cell, { zone, dateOrder }))
      if (cell === format(second * 1000)) {
        const wallClock = Temporal.PlainDateTime.from(new Date(second * 1000).toISOString().slice(0, -1))
        expect(time?.micros).toBe(wallClock.toZonedDateTime(zone).epochMilliseconds * 1000)
      }
      if (!time) return false
      expect(cell).not.toMatch(/[²½]/)
      expect(Math.abs(time.micros / 1000 - Date.parse(`${time.date}T12:00Z`))).toBeLessThan(36 * 3600e3)
      return true
    })
  })

  test('may start with the Vietnamese word for "at"', () => {
    expect(read('lúc 09:30:00 4 tháng 3, 2026').micros).toBe(Date.parse('2026-03-04T09:30Z') * 1000)
  })

  test('does not take a footnote mark for a digit', () => {
    expect(() => read('2026-03-1² 09:30')).toThrow('is not a date')
  })

  test('or any other value, with a long run in it, is judged in linear time', () => {
    const cells = fc.constantFrom('4 March 2026 9:30 PM', '2026-03-04T09:30:00.5Z', '-1,250.5', 'TEA')
    return fuzz(pumped(cells, [...'01 a,.-:\'"', ACCENTS], 200_000), 30, async (cell) => {
      const readers = [read, readCode, readLabel, (text) => new QuantityReader().read(text, 1)]
      const results = await Promise.all(readers.map((reader) => orRefused(() => reader(cell))))
      return results.some((result) => result !== undefined)
    })
  })

  test('of very many words and numbers is refused without a hang', () =>
    withoutHanging(() => expect(() => read('1 a '.repeat(250_000))).toThrow('is not a date')))
})

test.each([ACCENTS, '\u0301\uff9e'])(
  'a pile of the accents %j does not hang a code, a cell or a name',
  (pair) =>
    withoutHanging(() => {
      const pile = `a${pair.repeat(250_000)}`
      expect(() => normalizeCode(pile)).toThrow('limit of 128')
      expect(() => readCode(pile)).toThrow('limit of 128')
      expect(searchText('TEA', pile)).toBe('tea a')
    }),
)
