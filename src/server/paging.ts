import { z } from 'zod'

export interface Page<Item> {
  items: Item[]
  /** The `after` of the following page, or null on the last. */
  next: string | null
}

/** A query parameter that may be left out or left empty. */
export function optional<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((value) => (value === '' ? undefined : value), schema.optional()).optional()
}

/** The `limit` and `after` parameters of a list whose place in the order has the shape of `cursor`. */
export function pageQuery<Cursor>(cursor: z.ZodType<Cursor>) {
  const range = 'must be a whole number from 1 to the limit of 1,000'
  const after = z.string().transform((text, context) => {
    try {
      return cursor.parse(JSON.parse(Buffer.from(text, 'base64url').toString()))
    } catch {
      context.addIssue('must be the next of an earlier page of this list')
      return z.NEVER
    }
  })
  return {
    limit: optional(z.coerce.number(range).int(range).min(1, range).max(1000, range))
      .transform((limit) => limit ?? 100)
      .describe('Items a page, up to 1,000. Default 100.'),
    after: optional(after).describe("The previous page's `next`."),
  }
}

/** The response schema of a page. */
export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), next: z.string().nullable() })
}

/** Makes a page from up to `limit + 1` rows. The extra one only shows that another page follows. */
export function toPage<Row>(rows: Row[], limit: number, placeOf: (row: Row) => unknown): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return {
    items: rows.slice(0, limit),
    next: last === undefined ? null : cursorOf(placeOf(last)),
  }
}

/** A place in a list's order, as `next` gives it. */
export function cursorOf(place: unknown): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url')
}
