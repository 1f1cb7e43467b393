// Readers of a cell that holds a code. Each throws a RangeError with a phrase that says what is wrong.

import { quote } from 'evenkeel'
import { normalizeCode } from '../../code.js'
import { simplify } from '../../text.js'
import { plainText, readText } from './cells.js'
import { type Cell, SPREADSHEET_ERROR } from './table.js'

// Taken as written, each of these would be a product or a branch of its own.
const ROUNDED = /^\d(E\+|[.,]\d+E\+?)\d+$/i
const REFORMATTED = /^(\d+[.,]00?|\d{1,3}(,\d{3})+)$/
const MONTH = '(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)'
const DATED = new RegExp(`^(\\d\\d?-${MONTH}|${MONTH}-\\d\\d|\\d\\d?/\\d\\d?/20\\d\\d)$`)
const TOTAL =
  /^((sub|grand|report|net)?totals?(sales|qty|quantity)?|summe|gesamt(summe)?|tongcong|tongso|(جمع|مجموع)(کل)?)$/
/** Without their accents, these are other words. */
const VIETNAMESE_TOTAL = /^(tổng|cộng) ?:?$/i
const SURE_DIGITS = 15

/** With `asWritten`, text that only looks as if a spreadsheet made it is a code. */
export function readCode(cell: Cell, asWritten = false): string {
  const text = readText(cell)
  if (typeof cell !== 'string') return fromTypedCell(cell, text)
  // Most codes are plain, and the checks below are slow.
  if (/^[A-Z]*-?\d+[A-Z]*$/.test(text)) return normalizeCode(text)

  const plain = plainText(text)
  if (ROUNDED.test(plain)) throw turnedInto('a number', text)
  if (SPREADSHEET_ERROR.test(plain)) throw totalOrError(text)
  if (asWritten) return normalizeCode(text)
  const orElse = '; if it is a code, add --codes-as-written'
  if (REFORMATTED.test(plain)) throw turnedInto('a number', text, orElse)
  if (DATED.test(plain)) throw turnedInto('a date', text, orElse)
  if (TOTAL.test(simplify(plain)) || VIETNAMESE_TOTAL.test(plain)) throw totalOrError(text, orElse)
  return normalizeCode(text)
}

function fromTypedCell(cell: Exclude<Cell, string>, text: string): string {
  if (typeof cell === 'object' && 'date' in cell) throw turnedInto('a date', text)
  const padding = typeof cell === 'object' ? cell.padding : ''
  if (!/^-?\d+$/.test(text) || text.length > SURE_DIGITS) throw turnedInto('a number', text)
  if (padding !== 'other') return text.padStart(padding.length, '0')
  throw new RangeError(
    `${text} is a number that its cell's format shows as some other code; make the column text, or save the sheet as CSV`,
  )
}

/** A receipt's or till's number only tells rows apart, so it may lose whatever a spreadsheet would add or drop. */
export function readLabel(cell: Cell, asWritten = false): string {
  const text = plainText(readText(cell))
  if (text === '') return ''
  const number = /^(\d+|\d{1,3}(?:[,.' ٬]\d{3})+)(?:[.,]00?)?$/.exec(text)?.[1]
  if (typeof cell === 'number' && text.length > SURE_DIGITS) throw turnedInto('a number', text)
  return readCode(number ? number.replace(/\D/g, '').replace(/^0+(?=.)/, '') : text, asWritten)
}

function turnedInto(what: string, text: string, orElse = ', or name another column with --map'): RangeError {
  return new RangeError(
    `${quote(text)} is a code that a spreadsheet has turned into ${what}; export it again with the column as text${orElse}`,
  )
}

function totalOrError(text: string, orElse = ''): RangeError {
  return new RangeError(
    `${quote(text)} is a spreadsheet's total or error, not a code; mend or remove the row${orElse}`,
  )
}
