// Keeps text from becoming a formula when a spreadsheet opens it in a CSV file.

/** Where a cell could start: a spreadsheet that parts cells by another mark than ours takes no notice of our quotes. */
const CELL_START = String.raw`(?:^|[,;|\t\r\n])(?:[^\S\t\r\n]|")*`
const FORMULA = '[=+\\-@＝＋－＠]'
const BARE = new RegExp(`(${CELL_START})(?=${FORMULA})`, 'g')
const GUARDED = new RegExp(`(${CELL_START})'(?=${FORMULA})`, 'g')

/** It shows as nothing, and keeps a spreadsheet from taking its cell for a number or a date. */
export const TEXT_MARK = '\u200e'

export function guarded(text: string): string {
  return text.replace(BARE, "$1'")
}

export function unguarded(text: string): string {
  const bare = text.startsWith(TEXT_MARK) ? text.slice(1) : text
  return bare.includes("'") ? bare.replace(GUARDED, '$1') : bare
}
