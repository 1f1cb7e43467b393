export const IMPORT_KINDS = ['sales', 'receipts', 'movements', 'counts', 'products'] as const
export const DECIMAL_MARKS = ['point', 'comma'] as const
export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const
export const DUPLICATE_RULES = ['sum', 'recount'] as const

export type ImportKind = (typeof IMPORT_KINDS)[number]
export type DecimalMark = (typeof DECIMAL_MARKS)[number]
export type DateOrder = (typeof DATE_ORDERS)[number]

/** How to read files. Each option settles something that a file leaves open; messages name them as flags. */
export interface ImportOptions {
  as: ImportKind
  /** The branch of rows that name none. */
  branch?: string
  /** The IANA zone of times that have no offset. */
  zone?: string
  /** `role=Column` pairs, separated by commas. */
  map?: string
  /** That of a text file without a byte-order mark. Default UTF-8. */
  encoding?: string
  /** The name of a workbook's sheet. */
  sheet?: string
  decimal?: DecimalMark
  dateOrder?: DateOrder
  /** The time of every row, for a file without a time column. */
  at?: string
  /** The time of rows that have only a date. */
  timeOfDay?: string
  /** Makes these rows differ from the same rows of another till's files. */
  till?: string
  /** That of the live events whose ids the rows carry. */
  source?: string
  /** What it means that a count lists a SKU twice. */
  duplicates?: (typeof DUPLICATE_RULES)[number]
  /** A count found none of the SKUs that it does not list. */
  full?: boolean
  /** A count includes its day's movements that were imported with only a date. */
  afterMovements?: boolean
  /** Rows shared with earlier files are the same rows, not new sales that look alike. */
  skipShared?: boolean
  /** The rows are not among the events that their branches sent live. */
  besideLive?: boolean
  /** The rows are not imported rows over again, though some look like it. */
  besideImports?: boolean
  /** No spreadsheet or slip has changed the codes, though some look like it. */
  codesAsWritten?: boolean
  dryRun?: boolean
}

/** Why a file cannot be imported, in words for the person who has it. */
export class ImportError extends Error {}
