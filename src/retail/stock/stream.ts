import { defineStream, type EventOf, storableText } from 'evenkeel'
import { z } from 'zod'
import { code, normalizeCode } from '../code.js'
import { instant } from '../instant.js'
import { amount, fromDecimal, positive, quantity } from '../quantity.js'
import { freeText, reference, requiredText } from '../text.js'

const LONGEST_TTL_SECONDS = 366 * 24 * 3600

const movement = z.object({ branch: code, delta: quantity, reason: freeText.nullish() })
const attribute = requiredText.transform(storableText)
const reservation = z.object({ branch: code, reservation: reference })
const transfer = z.object({ transfer: reference })
const orderLine = z.object({
  branch: code,
  order: z.string(),
  // The sum of an order's lines may pass the limit of one quantity.
  quantity: z
    .string()
    .regex(/^\d+(\.\d{1,6})?$/)
    .transform(fromDecimal),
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
    StockEntryVoided: z.object({
      branch: code,
      source: attribute,
      id: attribute,
      datedAt: instant.nullish(),
      reason: freeText.nullish(),
    }),
    StockReservationRequested: reservation.extend({
      quantity: positive,
      ttlSeconds: z.number().positive().max(LONGEST_TTL_SECONDS, 'is over the limit of 366 days').nullish(),
    }),
    StockReservationCommitted: reservation.extend({ quantity: amount.nullish() }),
    StockReservationReleased: reservation,
    StockTransferRequested: transfer
      .extend({ from: code, to: code, quantity: positive })
      .refine(({ from, to }) => from !== to, { path: ['to'], error: 'must be another branch than from' }),
    StockTransferReceived: transfer.extend({ quantity: amount, damaged: amount.nullish() }),
    StockTransferCancelled: transfer,

    StockReservationExpired: reservation,
    OrderLineRequested: orderLine,
    OrderLineReleased: orderLine,
    OrderLineShipped: orderLine,
  },
  requireTime: ['StockMovementRecorded', 'StockCounted'],
  // On a stream of their own, these could overtake a commit or a delivery that was acknowledged before them.
  internal: ['StockReservationExpired', 'OrderLineRequested', 'OrderLineReleased', 'OrderLineShipped'],
})

export type StockEvent = EventOf<typeof stock>

/** The events whose types match a pattern. */
export type StockEventOf<Type extends string> = Extract<StockEvent, { type: Type }>
