// Each order has gone through its versions in order, has told of each once, and holds what it should.

import { add, append, type Context, compareNumbers, type Known, type Of, type Rule } from './record.js'

export function ordersRule({ report, events, webhooks }: Context): Rule {
  const shown = new Map<string, Of<'order'>>()
  const reserved = new Map<string, number>()

  return {
    see(entry) {
      if (entry.is === 'order') shown.set(entry.id, entry)
      if (entry.is === 'level') add(reserved, `${entry.sku} ${entry.branch}`, entry.reserved)
    },

    conclude() {
      const [lives, told] = [new Map<string, Known[]>(), new Map<string, number[]>()]
      for (const event of events.values())
        if (event.type.startsWith('Order')) append(lives, event.subject, event)
      for (const { type, data } of webhooks)
        if (type.startsWith('order.')) append(told, data.id as string, data.version as number)

      for (const [id, life] of lives) {
        life.sort((a, b) => Number(a.aggregateversion) - Number(b.aggregateversion))
        const must = life.map(({ aggregateversion }) => aggregateversion as number)
        const order = shown.get(id)
        compareNumbers(report, `The versions of ${id}`, order?.versions ?? [], { must })
        compareNumbers(report, `The webhooks of ${id}`, told.get(id) ?? [], { must, missing: 'undelivered' })

        const { branch, lines = [] } = (life[0] as Known).data
        const status = (life.at(-1) as Known).type.slice('Order'.length).toLowerCase()
        const open = lines.some(({ sku }) => sku === 'SOLD-OUT') ? 'short' : 'reserved'
        const stock = { fulfilled: 'shipped', cancelled: 'released' }[status] ?? open
        if (order && (order.status !== status || order.stock !== stock))
          report('wrong', `${id} is ${order.status} and ${order.stock}, not ${status} and ${stock}`)
        if (stock === 'reserved')
          for (const { sku, quantity } of lines) add(reserved, `${sku} ${branch}`, -quantity)
      }
      for (const [level, surplus] of reserved)
        if (surplus !== 0) report('wrong', `${level} has ${surplus} more reserved than its open orders hold`)
    },
  }
}
