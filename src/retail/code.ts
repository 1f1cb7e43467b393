import { quote } from 'evenkeel'
import { z } from 'zod'
import { checkedBy } from './checked.js'
import { normalForm } from './text.js'

const LONGEST_CODE = 128
const ALREADY_NORMAL = /^[0-9A-Z._/-]{1,128}$/
const DIGIT = /\p{Nd}/u
/** Direction marks and zero-width spaces come along when a code is copied, and are as invisible as spaces. */
const VISIBLE_PART = /[^\s\p{Cf}](?:.*[^\s\p{Cf}])?/su

/**
 * The one spelling of a SKU or branch code, whatever its letter case, outer spaces, Unicode form
 * or digit script. Throws a phrase that says what is wrong with it.
 */
export function normalizeCode(text: string): string {
  if (ALREADY_NORMAL.test(text)) return text
  // Through lower case, because a few capitals, such as ẞ, have no other way to meet their small letter.
  const upper = latinDigits(normalForm(text, 'NFKC')).toLowerCase().toUpperCase().normalize('NFKC')
  const code = VISIBLE_PART.exec(upper)?.[0]
  if (!code) throw new RangeError('is empty')
  if ([...code].length > LONGEST_CODE)
    throw new RangeError(`is longer than the limit of ${LONGEST_CODE} characters`)
  if (/[\p{Cc}\p{Cs}]/u.test(code))
    throw new RangeError(`${quote(text)} holds a control character or a lone surrogate`)
  if (code.includes('\uFFFD'))
    throw new RangeError(`${quote(text)} holds bytes that are not UTF-8; save it as UTF-8`)
  return code
}

/** Unicode keeps the digits of each script together, from 0 to 9, and some such runs adjoin. */
export function latinDigits(text: string): string {
  return text.replace(/(?![0-9])\p{Nd}/gu, (digit) => {
    const point = digit.codePointAt(0) as number
    let first = point
    while (DIGIT.test(String.fromCodePoint(first - 1))) first--
    return String((point - first) % 10)
  })
}

export const code = z
  .string({
    error: ({ input }) =>
      input === undefined
        ? 'is required'
        : typeof input === 'number'
          ? 'must be a string, since leading zeros matter'
          : 'must be one string',
  })
  .transform(checkedBy(normalizeCode))
