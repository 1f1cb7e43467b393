import { defineStream } from 'evenkeel'
import { z } from 'zod'
import { normalizeCode } from '../code.js'
import { amount } from '../quantity.js'
import { freeText } from '../text.js'

export const products = defineStream({
  name: 'products',
  ordering: 'latest',
  by: 'occurred',
  normalizeKey: normalizeCode,
  events: {
    ProductUpdated: z.object({
      name: freeText.refine((name) => name.trim() !== '', 'is empty'),
      unit: freeText.nullish(),
      reorderLevel: amount.nullish(),
    }),
  },
})
