import { storableText } from 'evenkeel'
import { z } from 'zod'

/** A stray NUL in free text is no reason to turn an event away. The journal keeps the original. */
export const freeText = z.string().transform(storableText)

export const requiredText = z
  .string({ error: ({ input }) => (input === undefined ? 'is required' : 'must be a string') })
  .min(1, 'is empty')

/** The id of a reservation or a transfer, exactly as written. */
export const reference = requiredText
  .max(128, 'is longer than the limit of 128 characters')
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'holds a control character or a lone surrogate')

/** No text has so many accents on one letter, and no code is so long. The last two become accents. */
const PILE_OF_MARKS = /[\p{M}\uFF9E\uFF9F]{1,256}/gu
const GRAPHEME_JOINER = '\u034F'

/** Normalising sorts each letter's accents, in quadratic time. So a pile of them is parted first, as Unicode advises. */
export function normalForm(text: string, form: 'NFC' | 'NFKC' | 'NFKD'): string {
  if (text.length < 256) return text.normalize(form)
  return text
    .replace(PILE_OF_MARKS, (marks) => (marks.length < 256 ? marks : marks + GRAPHEME_JOINER))
    .normalize(form)
}

/** Only letters, digits and the signs that make Sold £ no quantity, without case or accents. Persian typed on an Arabic keyboard has other forms of two letters. */
export function simplify(name: string): string {
  return normalForm(name, 'NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\p{Sc}%]|\u0640/gu, '')
    .replace(/đ/g, 'd')
    .replace(/[يى]/g, 'ی')
    .replace(/ك/g, 'ک')
}
