import type { Role } from './column-names.js'
import type { Cells, OpenFile } from './scan.js'
import { textOf } from './table.js'

/** How a file was read, for a person to check. */
export interface Account {
  format: string
  columns: ColumnAccount[]
}

interface ColumnAccount {
  name: string
  /** Null for a column that is ignored. */
  role: Role | null
  /** One row's cell, and what it was taken for. */
  example?: string
  readAs?: string
  /** Which of several spellings the column has, and what shows it. */
  note?: string
}

export type ByRole = Partial<Record<Role, string>>

export function accountOf(
  { table, columns }: OpenFile,
  example: { cells: Cells; readAs: ByRole } | undefined,
  notes: ByRole,
): Account {
  const roles = Object.keys(columns) as Role[]
  return {
    format: table.format,
    columns: table.header.flatMap((name, index): ColumnAccount[] => {
      const own = roles.filter((role) => columns[role]?.index === index)
      if (own.length === 0) return name.trim() ? [{ name: name.trim(), role: null }] : []
      return own.map((role) => ({
        name: name.trim(),
        role,
        example: example && textOf(example.cells.get(role)),
        readAs: example?.readAs[role],
        note: notes[role],
      }))
    }),
  }
}
