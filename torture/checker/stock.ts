// Every movement counts once, and no request is granted beyond the stock that could have been there.

import { add, type Context, type Known, type Rule } from './record.js'

const isRequest = ({ type }: Known) => type === 'StockAdjustmentRequested'

export function stockRule({ report, events, webhooks }: Context): Rule {
  /** The most that each level can have held, by what had been sent and granted at that point in the history. */
  const atMost = new Map<string, number>()
  const running = new Map<string, number>()
  const found = new Map<string, number>()
  const levels = new Map<string, number>()

  return {
    see(entry, event) {
      if (event && isRequest(event)) {
        const { subject, data, name, outcome } = event
        const delta = data.delta as number
        const granted = entry.is === 'answer' && entry.status === 'applied' && outcome === undefined
        if (
          (delta > 0 ? entry.is === 'sent' : granted) &&
          add(atMost, `${subject} ${data.branch}`, delta) < 0
        )
          report('oversold', `${name} was granted more of ${subject} than had been sent`)
      }
      if (entry.is === 'level') levels.set(`${entry.sku} ${entry.branch}`, entry.onHand)
      if (entry.is !== 'movement') return

      const { id, sku, branch, delta } = entry
      if (add(found, id, 1) === 2) report('doubled', `${id} is in the ledger twice`)
      const sent = events.get(id)
      // The others are orders' shipments, whose amounts show in the levels.
      if (!sent) return
      if (sent.subject !== sku || sent.data.branch !== branch || sent.data.delta !== delta)
        report('wrong', `${id} is listed as ${delta} of ${sku} at ${branch}`)
      if (isRequest(sent) && add(running, `${sku} ${branch}`, delta) < 0)
        report('oversold', `${id} took ${sku} below zero`)
    },

    conclude() {
      const expected = new Map<string, number>()
      for (const { name, subject, data, acknowledged, outcome } of events.values()) {
        const times = found.get(name) ?? 0
        if (data.delta === undefined) continue
        if (outcome === 'refused' && times > 0) report('wrong', `${name} was refused, and is in the ledger`)
        if (outcome !== 'refused' && acknowledged && times === 0)
          report('lost', `${name} is not in the ledger`)
        if (outcome !== 'refused' && (acknowledged || times > 0))
          add(expected, `${subject} ${data.branch}`, data.delta)
      }
      for (const [sku, quantity] of shipments(events)) add(expected, sku, -quantity)
      const warned = new Set(
        webhooks
          .filter(({ type }) => type === 'stock.negative')
          .map(({ data }) => `${data.sku} ${data.branch}`),
      )
      for (const level of new Set([...expected.keys(), ...levels.keys()])) {
        const [onHand, sum] = [levels.get(level) ?? 0, expected.get(level) ?? 0]
        if (onHand < 0 && !warned.has(level))
          report('undelivered', `No webhook says that ${level} is below zero`)
        if (onHand !== sum) report('wrong', `${level} has ${onHand} on hand, and its events add up to ${sum}`)
      }
    },
  }
}

/** The lines of the orders that were fulfilled, each as its level and its quantity. */
function shipments(events: Context['events']): [string, number][] {
  const ofType = (wanted: string) => [...events.values()].filter(({ type }) => type === wanted)
  const fulfilled = new Set(ofType('OrderFulfilled').map(({ subject }) => subject))
  return ofType('OrderCreated')
    .filter(({ subject }) => fulfilled.has(subject))
    .flatMap(({ data: { branch, lines = [] } }) =>
      lines.map(({ sku, quantity }): [string, number] => [`${sku} ${branch}`, quantity]),
    )
}
