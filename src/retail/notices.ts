// What the retail app tells the outside world. A webhook's body has the shape that Standard Webhooks suggests.

import { randomUUID } from 'node:crypto'
import { type Declare, type Event, formatTime, type RaisedAlert } from 'evenkeel'

export interface Notice {
  businessKey: string
  type: string
  data: object
}

/** It is dated when its event occurred. */
export function notify({ effect }: Declare, event: Event, { businessKey, type, data }: Notice): void {
  effect('webhook', businessKey, { type, timestamp: formatTime(event.micros.occurred), data }, { event })
}

/** The engine queues an alert's effects as it marks it told, so a new business key each time doubles nothing. */
export function notifyOfAlert(alert: RaisedAlert, { effect }: Declare): void {
  effect('webhook', `alert ${randomUUID()}`, { type: 'engine.alert', timestamp: new Date(), data: alert })
}
