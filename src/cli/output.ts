import type { Page } from 'evenkeel/server'

/** Writes to standard output, and waits while its reader is behind. False once the reader has left. */
export function print(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)))
}

export function printJson(value: unknown): Promise<boolean> {
  return print(`${JSON.stringify(value, null, 2)}\n`)
}

/** Text without a terminal's control codes, which a key, a payload or an error may hold. */
export function plain(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ')
}

/** Lines up rows. The first `textColumns` are set to the left, and the numbers after them to the right. */
export function table(rows: readonly string[][], textColumns: number): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? []
  const line = (row: string[]) =>
    row.map((cell, column) =>
      column < textColumns ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column] ?? 0),
    )
  return rows.map((row) => `${plain(line(row).join('  ')).trimEnd()}\n`).join('')
}

/** Turns a page of a list into text, knowing whether it is the first or the last. */
export type Format<Item> = (items: Item[], place: { first: boolean; last: boolean }) => string

/** Prints page after page, so that a list of any length takes little memory. */
export async function printPages<Item>(
  pages: AsyncIterable<Page<Item>>,
  format: Format<Item>,
): Promise<void> {
  let first = true
  for await (const { items, next } of pages) {
    if (!(await print(format(items, { first, last: next === null })))) return
    first = false
  }
}

export const asJson: Format<unknown> = (items, { first, last }) =>
  `${first ? '[' : items.length > 0 ? ',' : ''}${items.map((item) => `\n  ${JSON.stringify(item)}`).join()}${last ? '\n]\n' : ''}`

export interface Columns<Item> {
  /** What to say of an empty list. */
  none: string
  header: string[]
  cells(item: Item): string[]
  /** Default: all. */
  textColumns?: number
}

export function asTable<Item>({
  none,
  header,
  cells,
  textColumns = header.length,
}: Columns<Item>): Format<Item> {
  return (items, { first }) => {
    if (items.length === 0) return first ? `${none}\n` : ''
    return `${first ? '' : '\n'}${table([header, ...items.map(cells)], textColumns)}`
  }
}

export function number(value: number): string {
  return value.toLocaleString('en')
}

export function second(time: string): string {
  return `${time.slice(0, 19)}Z`
}

export function short(text: string): string {
  return text.length > 100 ? `${text.slice(0, 97).toWellFormed()}...` : text
}
