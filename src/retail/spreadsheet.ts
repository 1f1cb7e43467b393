// Keeps text from becoming a formula when a spreadsheet opens it in a CSV file.

/** Where a cell could start: a spreadsheet that parts cells by another mark than ours takes no notice of our quotes. */
const CELL_START = String.raw`(?:^|[,;|\t\r\n])[\s"]*`
const FORMULA = '[=+\\-@＝＋－＠]'
const BARE = new RegExp(`(${CELL_START})(?=${FORMULA})`, 'g')
const GUARDED = new RegExp(`(${CELL_START})'(?=${FORMULA})`, 'g')

export function guarded(text: string): string {
  return text.replace(BARE, "$1'")
}

export function unguarded(text: string): string {
  return text.includes("'") ? text.replace(GUARDED, '$1') : text
}
