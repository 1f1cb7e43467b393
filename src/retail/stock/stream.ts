import { defineStream, type EventOf } from 'evenkeel'
import { z } from 'zod'
import { code, normalizeCode } from '../code.js'
import { quantity } from '../quantity.js'
import { freeText } from '../text.js'

const movement = z.object({
  branch: code,
  delta: quantity,
  reason: freeText.nullish(),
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
