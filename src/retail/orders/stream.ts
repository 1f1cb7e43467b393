import { defineStream, type EventOf } from 'evenkeel'
import { z } from 'zod'
import { code } from '../code.js'
import { quantity } from '../quantity.js'
import { freeText } from '../text.js'

const line = z.object({
  sku: code,
  quantity: quantity.refine((ordered) => ordered > 0n, 'must be above zero'),
})

export const orders = defineStream({
  name: 'orders',
  ordering: 'version',
  events: {
    OrderCreated: z.object({
      branch: code,
      lines: z.array(line).min(1, 'an order needs at least one line'),
      email: z
        .email({
          pattern: /^[^\s@"<>,\p{C}]{1,64}@[^\s@"<>,\p{C}]{1,255}$/u,
          error: 'is not an email address',
        })
        .nullish(),
    }),
    OrderPaid: z.object({}),
    OrderFulfilled: z.object({}),
    OrderCancelled: z.object({ reason: freeText.nullish() }),
  },
})

export type OrderEvent = EventOf<typeof orders>
