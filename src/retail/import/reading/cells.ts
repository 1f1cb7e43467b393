// Readers of one cell. Each throws a RangeError with a phrase that says what is wrong.

import { quote } from 'evenkeel'
import { latinDigits, normalizeCode } from '../../code.js'
import { unguarded } from '../../spreadsheet.js'
import { ImportError } from '../options.js'
import { type Cell, textOf } from './table.js'

/** `6.26E+12`, `940996.0` or `940,996`. Taken as written, each would be a product or a branch of its own. */
const REFORMATTED = /^(\d(E\+|[.,]\d+E\+?)\d+|\d+[.,]00?|\d{1,3}(,\d{3})+)$/i
const NOT_A_CODE =
  /^(#(N\/A|[A-Z/0]+[!?]|#+)|((sub|grand )?totals?|جمع( [کك]ل)?|مجموع|tổng( cộng| số)?|cộng):?)$/i
const SURE_DIGITS = 15

/** With Latin digits and single spaces, and without the direction marks that right-to-left programs add. */
export function plainText(text: string): string {
  if (/^[!-~]*( [!-~]+)*$/.test(text)) return text.trim()
  return latinDigits(text.normalize('NFKC'))
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .trim()
}

/** Exports guard text from a spreadsheet: ="0012" keeps its zeros, and '=A is no formula. */
export function readText(cell: Cell): string {
  const text = textOf(cell)
  return /^="(.*)"$/s.exec(text)?.[1] ?? unguarded(text)
}

/** `padsTo` is the most digits to which the cell's workbook pads any numbers with zeros. */
export function readCode(cell: Cell, padsTo = 0): string {
  const text = readText(cell)
  const plain = plainText(text)
  const inexact = typeof cell === 'number' && !(Number.isInteger(cell) && text.length <= SURE_DIGITS)
  if (inexact || REFORMATTED.test(plain)) {
    throw new RangeError(
      `${quote(cell)} is a code that a spreadsheet has turned into a number; export it again with the column as text, or name another column with --map`,
    )
  }
  if (typeof cell === 'object')
    throw new RangeError(
      `${quote(plain)} is a code that a spreadsheet has turned into a date; make the column text, and enter it again`,
    )
  if (typeof cell === 'number' && text.length < padsTo) {
    throw new RangeError(
      `${text} is a number, and this workbook shows some numbers with leading zeros; make the column text, or save the sheet as CSV`,
    )
  }
  if (NOT_A_CODE.test(plain))
    throw new RangeError(
      `${quote(text)} is a spreadsheet's total or error, not a code; mend or remove the row`,
    )
  return normalizeCode(text)
}

/** A receipt's or till's number only tells rows apart, so it may lose whatever a spreadsheet would add or drop. */
export function readLabel(cell: Cell): string {
  const text = plainText(readText(cell))
  if (text === '') return ''
  if (typeof cell === 'number') return readCode(cell)
  const number = /^(\d+|\d{1,3}(?:[,.' ٬]\d{3})+)(?:[.,]00?)?$/.exec(text)?.[1]
  return readCode(number ? number.replace(/\D/g, '').replace(/^0+(?=.)/, '') : text)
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
