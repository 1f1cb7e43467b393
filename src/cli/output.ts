/** Writes to standard output, and waits while its reader is behind. False once the reader has left. */
export function print(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)))
}

export function printJson(value: unknown): Promise<boolean> {
  return print(`${JSON.stringify(value, null, 2)}\n`)
}

/** Lines up rows. The first `textColumns` are set to the left, and the numbers after them to the right. */
export function table(rows: readonly string[][], textColumns: number): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? []
  const line = (row: string[]) =>
    row.map((cell, column) =>
      column < textColumns ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column] ?? 0),
    )
  return rows.map((row) => `${line(row).join('  ')}\n`).join('')
}

export function number(value: number): string {
  return value.toLocaleString('en')
}
