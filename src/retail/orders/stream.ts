import { defineStream, type EventOf } from 'evenkeel'
import { z } from 'zod'
import { code } from '../code.js'
import { positive } from '../quantity.js'
import { freeText } from '../text.js'

const line = z.object({
  sku: code,
  quantity: positive,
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

const answer = z.object({ sku: z.string() })

/** Stock's answers to an order's lines. On a stream of their own, they use none of the order's versions. */
export const answers = defineStream({
  name: 'order-lines',
  ordering: 'arrival',
  events: { OrderLineReserved: answer, OrderLineShort: answer },
  internal: ['OrderLineReserved', 'OrderLineShort'],
})

export type Answer = EventOf<typeof answers>
