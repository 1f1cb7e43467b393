import { quote } from 'evenkeel'
import { parseQuantity, type Quantity } from '../../quantity.js'
import { DECIMAL_MARKS, type DecimalMark } from '../options.js'
import { plainFigures, readText } from './cells.js'
import { Convention } from './convention.js'
import { type Cell, textOf } from './table.js'

/** Spaces, apostrophes and the Arabic marks mean the same everywhere. */
const SPELLINGS: Record<DecimalMark, RegExp> = {
  // As in India, the groups before the last may be of two.
  point: spelling(String.raw`${inThrees(',')}|[1-9]\d?(?:,\d\d)+,\d{3}`, '.'),
  comma: spelling(inThrees('.'), ','),
}
/** In Iran, ۲/۵ is two and a half. */
const PERSIAN_SLASH = /(?<=[۰-۹])\/(?=[۰-۹])/
const SIGNED = /^(?:\+ ?(?<plus>.*)|- ?(?<before>.*)|(?<after>.*?) ?-|\((?<within>.*)\))$/

/** Reads the quantities of one column. It throws a phrase that says what is wrong. */
export class QuantityReader {
  readonly convention: Convention<DecimalMark>
  #seenComma = false

  constructor(given: DecimalMark | undefined) {
    this.convention = new Convention(DECIMAL_MARKS, given, {
      flag: '--decimal',
      name: (mark) => `a decimal ${mark}`,
    })
  }

  /** For the end of a file whose cells are parted by commas. There `1.250` is as programs write it, but `"1,250"` is still in doubt. */
  assumePoint(): void {
    if (!this.#seenComma) this.convention.assume('point', 'is usual where commas part the cells')
  }

  read(cell: Cell, row: number): Quantity {
    if (typeof cell === 'object' && 'date' in cell)
      throw new RangeError(`is the date ${cell.date}; make the column numbers, and enter it again`)
    // A spreadsheet shows 15 digits. The rest is what binary arithmetic left behind.
    if (typeof cell !== 'string')
      return parseQuantity(Number(Number(Number(textOf(cell)).toPrecision(15)).toFixed(11)))
    if (/^-?\d+$/.test(cell)) return parseQuantity(cell)

    const text = plainFigures(readText(cell).replace(PERSIAN_SLASH, '٫'))
      .replace(/[\u2212\u2013]/, '-')
      .replaceAll('،', ',')
    if (text === '') throw new RangeError('is empty')
    const { plus, before, after, within } = SIGNED.exec(text)?.groups ?? {}
    const negative = before ?? after ?? within
    const digits = negative ?? plus ?? text
    const [point, comma] = DECIMAL_MARKS.map((mark) =>
      decimalOf(digits, mark, negative === undefined ? '' : '-'),
    )
    if (point === undefined && comma === undefined)
      throw new RangeError(`${quote(cell)} is not a number, such as 12 or -0.25`)
    this.#seenComma ||= text.includes(',')
    return parseQuantity(
      point === comma ? (point as string) : this.convention.choose(cell, row, { point, comma }),
    )
  }
}

function inThrees(mark: string): string {
  return [...`${mark} '’٬`].map((one) => String.raw`[1-9]\d{0,2}(?:[${one}]\d{3})+`).join('|')
}

/** A greater exponent is what a spreadsheet leaves of a barcode. */
function spelling(grouped: string, mark: string): RegExp {
  return new RegExp(String.raw`^(?=\D?\d)(\d*|${grouped})(?:[${mark}٫](\d*))?(?:E([+-]?0?\d))?$`, 'i')
}

/** The plain form of a number, if it is well spelt with this decimal mark. */
function decimalOf(text: string, mark: DecimalMark, sign: string): string | undefined {
  const [matched, grouped = '', fraction = '', exponent = 0] = SPELLINGS[mark].exec(text) ?? []
  if (matched === undefined) return undefined
  const whole = grouped.replace(/\D/g, '')
  const room = '0'.repeat(10)
  const digits = room + whole + fraction + room
  const point = room.length + whole.length + Number(exponent)
  const decimals = digits.slice(point, digits.search(/(?<!0)0*$/))
  return `${sign}${digits.slice(0, point).replace(/^0+(?=\d)/, '')}${decimals && `.${decimals}`}`
}
