import { z } from 'zod'

/** What the body of an operator's action may hold, for the record. */
export const signature = {
  by: z.string().trim().min(1).max(200).optional().describe('Who, for the record. Default `admin`.'),
  note: z.string().max(2000).nullish().describe('Why, for the record.'),
}

/** A signature on record: who decided, why and when. */
export const signed = z.object({ by: z.string(), note: z.string().nullable(), at: z.string() })

/** A body that names nobody is signed by whoever has the admin token. */
export function signedBody<Body extends { by?: string } | null | undefined>(
  body: Body,
): Body & { by: string } {
  return { by: 'admin', ...body }
}
