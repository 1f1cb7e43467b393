import fc from 'fast-check'
import { expect, test } from 'vitest'
import { normalizeCode } from '#dist/retail/code'
import { formatQuantity, parseQuantity } from '#dist/retail/quantity'

const seed = 2026

test.each([
  [0.1, '0.1'],
  [-0, '0'],
  [0.000001, '0.000001'],
  [999_999_999, '999999999'],
  [999_999_999_999, '999999999999'],
  ['+007.500', '7.5'],
  ['-.5', '-0.5'],
  ['100.', '100'],
  ['1.00000000', '1'],
])('the quantity %j is %s', (input, text) => expect(formatQuantity(parseQuantity(input))).toBe(text))

test.each([
  [1e-7, 'more than 6 decimal places'],
  [0.1 + 0.2, 'more than 6 decimal places'],
  ['1.0000001', 'more than 6 decimal places'],
  [1e12, 'limit of 10^12'],
  [-1e21, 'limit of 10^12'],
  ...['', '.', '-', '1,000', '1e3', '0x10', ' 1', 'NaN'].map((text) => [text, 'not a plain decimal']),
])('the quantity %j is refused', (input, message) => expect(() => parseQuantity(input)).toThrow(message))

test('every quantity survives being written and read', () => {
  const limit = 10n ** 18n - 1n
  fc.assert(
    fc.property(fc.bigInt(-limit, limit), (quantity) => parseQuantity(formatQuantity(quantity)) === quantity),
    { seed },
  )
})

test.each([
  ['۱۲۳', '123'],
  ['१२३-๔', '123-4'],
  ['straẞe', 'STRASSE'],
  ['\u00a0a b\t', 'A B'],
  ['کالا\u200cها', 'کالا\u200cها'],
])('the code %j is %j', (text, code) => expect(normalizeCode(text)).toBe(code))

test('a code is at most 128 characters, and holds something visible', () => {
  expect(normalizeCode('😀'.repeat(128))).toHaveLength(256)
  expect(() => normalizeCode('A'.repeat(129))).toThrow('limit of 128')
  expect(() => normalizeCode(' \u200b')).toThrow('is empty')
  expect(() => normalizeCode('A\0B')).toThrow('control character')
})

test('a normal code stays as it is, for every character', () => {
  const changed = []
  for (let point = 0xa0; point < 0x20000; point++) {
    if ((point >= 0xd800 && point < 0xe000) || point === 0xfffd) continue
    const code = normalizeCode(`A${String.fromCodePoint(point)}A`)
    if (normalizeCode(code) !== code) changed.push(point.toString(16))
  }
  expect(changed).toEqual([])
})
