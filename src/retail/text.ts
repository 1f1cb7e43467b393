import { storableText } from 'evenkeel'
import { z } from 'zod'

/** A stray NUL in free text is no reason to turn an event away. The journal keeps the original. */
export const freeText = z.string().transform(storableText)
