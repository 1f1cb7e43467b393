import type { Declare, Email } from 'evenkeel'
import { notify } from '../notices.js'
import type { Change, OrderStatus } from './rules.js'

const NEWS: Record<OrderStatus, string> = {
  created: 'has been received',
  paid: 'has been paid',
  fulfilled: 'has been fulfilled',
  cancelled: 'has been cancelled',
}

/** An order comes to each status once, so its id and the status are the business key. */
export function announceChange(context: Declare, { event, order: { status, branch, email } }: Change): void {
  const { key: id, version } = event
  const businessKey = `order.${status} ${id}`
  notify(context, event, { businessKey, type: `order.${status}`, data: { id, status, version, branch } })
  if (!email) return
  const news = `Your order ${id} ${NEWS[status]}`
  context.effect('email', businessKey, { to: email, subject: news, text: `${news}.\n` } satisfies Email, {
    event,
  })
}
