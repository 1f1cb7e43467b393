// Once the faults are over: waits for the service to settle, and writes down all that its API then shows.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Audit, Status } from 'evenkeel'
import type { Api } from './api.js'
import type { Entry, History } from './history.js'

const PATIENT = { withinMs: 120_000 }
const ORDERS_AT_ONCE = 8

export async function survey(api: Api, history: History, settleWithinMs: number): Promise<void> {
  await settle(api, history, Date.now() + settleWithinMs)

  for await (const { id, sku, branch, delta } of api.all<Record<'id' | 'sku' | 'branch' | 'delta', string>>(
    'movements',
  ))
    history.note({ is: 'movement', id, sku, branch, delta: Number(delta) })
  for await (const level of api.all<Record<'sku' | 'branch' | 'onHand' | 'reserved', string>>('stock')) {
    const { sku, branch, onHand, reserved } = level
    history.note({ is: 'level', sku, branch, onHand: Number(onHand), reserved: Number(reserved) })
  }
  const orders = api.all<{ id: string }>('orders')
  await Promise.all(
    Array.from({ length: ORDERS_AT_ONCE }, async () => {
      for await (const { id } of orders) await noteOrder(api, history, id)
    }),
  )
  for (const calls of await api.call<Omit<Extract<Entry, { is: 'calls' }>, 'is'>[]>('calls', PATIENT))
    history.note({ is: 'calls', ...calls })

  for (const { name, mismatches } of (await api.call<Audit>('audit', PATIENT)).consumers)
    for (const { message } of mismatches)
      history.note({ is: 'trouble', said: `The audit of ${name}: ${message}` })
  history.note({ is: 'end' })
}

async function settle(api: Api, history: History, deadline: number): Promise<void> {
  for (; ; await sleep(500)) {
    const { lag, parked, effects } = await api.call<Status>('status')
    const undelivered = effects.reduce((sum, { waiting, failed }) => sum + waiting + failed, 0)
    if (lag + parked + undelivered === 0) return
    const said = `It did not settle: a lag of ${lag}, ${parked} keys parked and ${undelivered} effects undelivered.`
    if (Date.now() > deadline) return history.note({ is: 'trouble', said })
  }
}

async function noteOrder(api: Api, history: History, id: string): Promise<void> {
  const order = await api.call<{ status: string; stock: string; history: { version: number }[] }>(
    `orders/${id}`,
  )
  const versions = order.history.map(({ version }) => version)
  history.note({ is: 'order', id, status: order.status, stock: order.stock, versions })
}
