import { defineStream, type EventOf, storableText } from 'evenkeel'
import { z } from 'zod'
import { code, normalizeCode } from '../code.js'
import { quantity } from '../quantity.js'

const movement = z.object({
  branch: code,
  delta: quantity,
  // A stray NUL in a till's free text is no reason to turn a sale away. The journal keeps the original.
  reason: z.string().transform(storableText).nullish(),
})

export const stock = defineStream({
  name: 'stock',
  ordering: 'arrival',
  normalizeKey: normalizeCode,
  events: {
    StockAdjustmentRequested: movement,
    StockMovementRecorded: movement,
    StockCounted: z.object({
      branch: code,
      quantity: quantity.refine((found) => found >= 0n, 'a count cannot be below zero'),
    }),
  },
  requireTime: ['StockMovementRecorded', 'StockCounted'],
})

export type StockEvent = EventOf<typeof stock>
