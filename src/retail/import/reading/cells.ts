import { latinDigits } from '../../code.js'
import { unguarded } from '../../spreadsheet.js'
import { normalForm } from '../../text.js'
import { ImportError } from '../options.js'
import { type Cell, textOf } from './table.js'

/** With Latin digits and single spaces, and without the direction marks that right-to-left programs add. */
export function plainText(text: string): string {
  if (/^[!-~]*( [!-~]+)*$/.test(text)) return text.trim()
  return latinDigits(normalForm(text, 'NFKC'))
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .trim()
}

/** The same for a quantity or a time. A mark such as ² or ① would become a digit, so it becomes what no reader takes. */
export function plainFigures(text: string): string {
  return plainText(text.replace(/\p{No}/gu, '\uFFFD'))
}

/** Exports guard text from a spreadsheet: ="0012" keeps its zeros, and '=A is no formula. */
export function readText(cell: Cell): string {
  const text = textOf(cell)
  return /^="(.*)"$/s.exec(text)?.[1] ?? unguarded(text)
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
