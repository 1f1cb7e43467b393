export const IMPORT_KINDS = ['sales', 'receipts', 'movements', 'counts'] as const

export type ImportKind = (typeof IMPORT_KINDS)[number]

/** How to read files. Each option settles something that a file leaves open; messages name them as flags. */
export interface ImportOptions {
  as: ImportKind
  /** The branch of rows that name none. */
  branch?: string
  /** The IANA zone of times that have no offset. */
  zone?: string
  /** `role=Column` pairs, separated by commas. */
  map?: string
  /** The time of every row, for a file without a time column. */
  at?: string
  /** The time of rows that have only a date. */
  timeOfDay?: string
  /** Makes these rows differ from the same rows of another till's files. */
  till?: string
  /** Rows shared with earlier files are the same rows, not new sales that look alike. */
  skipShared?: boolean
  /** The rows are not among the events that their branches sent live. */
  besideLive?: boolean
  /** The rows are not imported rows over again, though some look like it. */
  besideImports?: boolean
}

/** Why a file cannot be imported, in words for the person who has it. */
export class ImportError extends Error {}
