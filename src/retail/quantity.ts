import { quote } from 'evenkeel'
import { z } from 'zod'
import { checkedBy } from './checked.js'

/** An exact amount of stock, in millionths of a unit. */
export type Quantity = bigint

const PLACES = 6
const UNIT = 10n ** BigInt(PLACES)
const WHOLE_DIGITS = 12
const DECIMAL = /^[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?$/

/** Reads a quantity that someone sent. Throws a phrase that says what is wrong; nothing is ever rounded. */
export function parseQuantity(input: string | number): Quantity {
  if (Number.isInteger(input) && Math.abs(input as number) < 1e9) return BigInt((input as number) * 1e6)
  // `String` writes the very small and the very large with an exponent.
  const text =
    typeof input === 'number' && String(input).includes('e')
      ? input.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 })
      : String(input)
  const [matched, whole = '', fraction = ''] = DECIMAL.exec(text) ?? []
  if (!matched) throw new RangeError(`${quote(input)} is not a plain decimal number, such as 12 or -0.25`)
  if (/[1-9]/.test(fraction.slice(PLACES)))
    throw new RangeError(`${quote(input)} has more than ${PLACES} decimal places`)
  if (/[1-9]/.test(whole.slice(0, -WHOLE_DIGITS)))
    throw new RangeError(`${quote(input)} is not under the limit of 10^${WHOLE_DIGITS}`)
  return fromDecimal(text)
}

/** Reads a decimal that is known to be well formed. A level, being a sum, may pass the limit of one quantity. */
export function fromDecimal(text: string): Quantity {
  if (text === '0') return 0n
  if (!text.includes('.')) return BigInt(text) * UNIT
  const [whole, fraction = ''] = text.split('.')
  return BigInt(`${whole}${fraction.slice(0, PLACES).padEnd(PLACES, '0')}`)
}

/** The decimal form, without trailing zeros. */
export function formatQuantity(quantity: Quantity): string {
  if (quantity % UNIT === 0n) return String(quantity / UNIT)
  const digits = String(quantity < 0n ? -quantity : quantity).padStart(PLACES + 1, '0')
  const fraction = digits.slice(-PLACES).replace(/0+$/, '')
  return `${quantity < 0n ? '-' : ''}${digits.slice(0, -PLACES)}${fraction && `.${fraction}`}`
}

export const quantity = z
  .union([z.number(), z.string()], {
    error: ({ input }) => (input === undefined ? 'is required' : 'must be a number or a decimal string'),
  })
  .transform(checkedBy(parseQuantity))
  .describe('An exact decimal under 10^12, with up to 6 places.')

export const positive = quantity.refine((given) => given > 0n, 'must be above zero')

export const amount = quantity.refine((given) => given >= 0n, 'cannot be below zero')
