// Readers of one cell's text. Each throws a RangeError with a phrase that says what is wrong.

import { quote } from 'evenkeel'
import { latinDigits, normalizeCode } from '../code.js'
import { parseQuantity, type Quantity } from '../quantity.js'
import { ImportError } from './options.js'

/** `6.26E+12`, `940996.0` or `940,996`. Taken as written, each would be a product or a branch of its own. */
const REFORMATTED = /^(\d(E\+|[.,]\d+E\+?)\d+|\d+\.00?|\d{1,3}(,\d{3})+)$/i
const NOT_A_CODE = /^(#(N\/A|[A-Z/0]+[!?])|(sub|grand )?totals?:?)$/i

export function readCode(text: string): string {
  if (REFORMATTED.test(text)) {
    throw new RangeError(
      `${quote(text)} is a code that a spreadsheet has turned into a number; export it again with the column as text`,
    )
  }
  if (NOT_A_CODE.test(text))
    throw new RangeError(
      `${quote(text)} is a spreadsheet's total or error, not a code; mend or remove the row`,
    )
  // Exports write ="0012" so that a spreadsheet keeps the zeros.
  return normalizeCode(/^="(.*)"$/.exec(text)?.[1] ?? text)
}

/** A receipt's or till's number only tells rows apart, so it may lose whatever a spreadsheet would add or drop. */
export function readLabel(text: string): string {
  if (text === '') return ''
  const number = /^(?:=")?(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?"?$/.exec(latinDigits(text))?.[1]
  return readCode(number ? number.replace(/\D/g, '').replace(/^0+(?=.)/, '') : text)
}

export function readQuantity(text: string): Quantity {
  if (text === '') throw new RangeError('is empty')
  if (/\d,\d/.test(text)) {
    throw new RangeError(
      `${quote(text)} has a comma, which may mark decimals or thousands; write it like 1250.5`,
    )
  }
  return parseQuantity(latinDigits(text).replace('\u2212', '-'))
}

/** One text from a date column and a time column. Either may hold the whole time, or be missing. */
export function joinDateAndTime(date: string, time: string): string {
  if (time === '' || date === '') return date || time
  // Beside a time column, the midnight that a spreadsheet gave the date means nothing.
  const day = date.replace(/[T\s]0?0:00(:00)?$/, '')
  if (/^\d\d?:/.test(time)) return `${day} ${time}`
  if (time.startsWith(day)) return time
  throw new RangeError(
    `${quote(date)} does not go with the time ${quote(time)}; ignore one column with --map date= or --map time=`,
  )
}

/** Reads an option's value as a cell would be read. */
export function fromOption<T>(
  flag: string,
  text: string | undefined,
  read: (text: string) => T,
): T | undefined {
  try {
    return text === undefined ? undefined : read(text)
  } catch (error) {
    throw error instanceof RangeError ? new ImportError(`${flag} ${error.message}.`) : error
  }
}
