// Each client sends until it is told to stop, and then whatever it has held back.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Dice } from './dice.js'
import type { Draft, Sender } from './sender.js'

type Client = (sender: Sender, stop: AbortSignal) => Promise<void>

const ROUND_MS = 100
const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index))

async function everyRound(stop: AbortSignal, round: () => Promise<void>): Promise<void> {
  while (!stop.aborted) await Promise.all([round(), sleep(ROUND_MS)])
}

/** Sales and returns, a third of them of one hot SKU. */
const till: Client = (sender, stop) => {
  const { dice } = sender
  const movement = (): Draft => ({
    type: 'StockMovementRecorded',
    subject: `SKU-${dice.chance(1 / 3) ? 0 : dice.between(1, 200)}`,
    time: new Date(Date.now() - dice.between(0, 3_600_000)).toISOString(),
    data: { branch: `B${dice.between(1, 20)}`, delta: dice.pick([-3, -2, -1, 1, 2, 4]) },
  })
  return everyRound(stop, () => sender.send(times(dice.between(1, 80), movement)))
}

/** Competes with the other buyers for less stock than they want. */
const buyer: Client = (sender, stop) => {
  const { dice } = sender
  return everyRound(stop, () => {
    const delta = dice.chance(0.25) ? 5 : -dice.between(1, 4)
    const subject = `SCARCE-${dice.between(1, 2)}`
    return sender.ask([{ type: 'StockAdjustmentRequested', subject, data: { branch: 'B1', delta } }])
  })
}

/** Holds what `make` gives for a while, and sends it in any order. */
async function sendShuffled(
  sender: Sender,
  stop: AbortSignal,
  make: () => Draft[],
  how: 'send' | 'ask' = 'send',
): Promise<void> {
  let held: Draft[] = []
  await everyRound(stop, () => {
    held = sender.dice.shuffled([...held, ...make()])
    return sender[how](held.splice(0, Math.ceil(held.length / 4)))
  })
  await sender[how](held)
}

const shop: Client = async (sender, stop) => {
  const items = times(10, (index) => `ITEM-${index}`)
  await sender.ask(
    items.map((subject) => ({
      type: 'StockAdjustmentRequested',
      subject,
      data: { branch: 'B1', delta: 1e9 },
    })),
  )
  let orders = 0
  await sendShuffled(sender, stop, () => lifeOf(`order-${++orders}`, items, sender.dice))
}

function lifeOf(subject: string, items: string[], dice: Dice): Draft[] {
  const skus = [
    ...dice.shuffled(items).slice(0, dice.between(1, 2)),
    ...(dice.chance(0.1) ? ['SOLD-OUT'] : []),
  ]
  const lines = skus.map((sku) => ({ sku, quantity: dice.between(1, 5) }))
  const steps = dice.pick([[], ['Paid'], ['Paid', 'Fulfilled'], ['Paid', 'Cancelled'], ['Cancelled']])
  return ['Created', ...steps].map((step, index) => ({
    type: `Order${step}`,
    subject,
    aggregateversion: index + 1,
    data: index === 0 ? { branch: 'B1', lines } : {},
  }))
}

/** Makes a round's events for keys of the sender's own, each key's numbered 1, 2, 3... */
function counter({ name, dice }: Sender, type: string, more: (n: number) => Partial<Draft> = () => ({})) {
  const counts = new Map<string, number>()
  return (): Draft[] =>
    times(dice.between(1, 8), () => {
      const subject = `${name}-key-${dice.between(1, 20)}`
      const n = (counts.get(subject) ?? 0) + 1
      counts.set(subject, n)
      return { type, subject, data: { n }, ...more(n) }
    })
}

const byVersion: Client = (sender, stop) =>
  sendShuffled(
    sender,
    stop,
    counter(sender, 'ByVersion', (n) => ({ aggregateversion: n })),
  )

/** Only its outcome says whether such an event came too late to reach the handler. */
const byTime: Client = (sender, stop) =>
  sendShuffled(
    sender,
    stop,
    counter(sender, 'ByTime', (n) => ({ time: new Date(n * 1000).toISOString() })),
    'ask',
  )

/** A request goes only when the one before it is acknowledged, so the log's order must be the sender's. */
const byArrival: Client = (sender, stop) => {
  const make = counter(sender, 'ByArrival')
  return everyRound(stop, () => sender.send(make()))
}

const unnamed: Client = (sender, stop) => {
  const make = counter(sender, 'Unnamed')
  return everyRound(stop, () => sender.sendOnce(make()))
}

export const CLIENTS: Record<string, Client> = {
  ...Object.fromEntries(times(4, (index) => [`till${index + 1}`, till])),
  ...Object.fromEntries(times(3, (index) => [`buyer${index + 1}`, buyer])),
  shop,
  byVersion,
  byTime,
  byArrival,
  unnamed,
}
