// The torture run's checker, on histories that are written here. `npm run torture -- --plant` tries it on real ones.

import { expect, test } from 'vitest'
import { check } from '../../torture/checker/check.js'

const acknowledged = (name, type, subject, data, status = 'queued', more = {}) => [
  { is: 'sent', name, event: { source: '/t', id: name, type, subject, data, ...more } },
  { is: 'answer', name, status },
]
const asked = (name, delta, status) =>
  acknowledged(name, 'StockAdjustmentRequested', 'TEA', { branch: 'B', delta }, status)
const state = (n, status) => acknowledged(`t${n}`, 'ByTime', 't', { n }, status)
const moved = (id, delta) => ({ is: 'movement', id, sku: 'TEA', branch: 'B', delta })
const told = (id, type, data) => ({ is: 'webhook', id, type, data })
const calls = (key, numbers) => ({ is: 'calls', key, numbers, turns: numbers.map((_, index) => index + 1) })

const SOUND = {
  supply: asked('supply', 5, 'applied'),
  grant: asked('grant', -3, 'applied'),
  refusal: asked('refusal', -3, 'refused'),
  order: [
    ...acknowledged('o2', 'OrderPaid', 'o', {}, 'queued', { aggregateversion: 2 }),
    ...acknowledged(
      'o1',
      'OrderCreated',
      'o',
      { branch: 'B', lines: [{ sku: 'TEA', quantity: 1 }] },
      'queued',
      { aggregateversion: 1 },
    ),
  ],
  steps: [4, 5].flatMap((n) => acknowledged(`v${n}`, 'ByVersion', 'v', { n })),
  states: [state(2, 'applied'), state(1, 'stale')].flat(),
  unanswered: acknowledged('u1', 'Unnamed', 'u', { n: 1 }).slice(0, 1),
  orderHooks: [1, 2, 1].map((version) => told(`o${version}`, 'order.any', { id: 'o', version })),
  stepHook: told('v5', 'trail', { key: 'v', n: 5 }),
  replay: { is: 'replay', consumer: 'stock', goal: 'compare', state: 'ready', differences: 0 },
  exit: { is: 'exit', phase: 'starting', said: 'error: Cannot connect to the database at 127.0.0.1:1' },
  ledger: [moved('supply', 5), moved('grant', -3)],
  level: { is: 'level', sku: 'TEA', branch: 'B', onHand: 2, reserved: 1 },
  shownOrder: { is: 'order', id: 'o', status: 'paid', stock: 'reserved', versions: [1, 2] },
  stepCalls: calls('v', [4, 5]),
  otherCalls: [calls('t', [2]), calls('u', [1])],
  end: { is: 'end' },
}

const BOTH_APPLIED = [state(1, 'applied'), state(2, 'applied')].flat()

const kindsIn = async (changes) =>
  Object.keys((await check(Object.values({ ...SOUND, ...changes }).flat())).violations)

test('a sound history breaks no rule', async () => {
  expect(await kindsIn({})).toEqual([])
})

test.each([
  ['a movement that is missing', { ledger: [moved('supply', 5)] }, 'lost'],
  ['a movement that is there twice', { ledger: [moved('supply', 5), ...SOUND.ledger] }, 'doubled'],
  ['a level that is not its sum', { level: { ...SOUND.level, onHand: 3 } }, 'wrong'],
  ['a hold that is left behind', { level: { ...SOUND.level, reserved: 2 } }, 'wrong'],
  ['a grant before its stock was sent', { supply: SOUND.grant, grant: SOUND.supply }, 'oversold'],
  ['a ledger that goes below zero', { ledger: SOUND.ledger.toReversed() }, 'oversold'],
  ['a refusal that took stock', { ledger: [...SOUND.ledger, moved('refusal', 0)] }, 'wrong'],
  [
    'an answer that changes',
    { refusal: [...SOUND.refusal, { is: 'answer', name: 'refusal', status: 'applied' }] },
    'wrong',
  ],
  [
    "an order's versions out of order",
    { shownOrder: { ...SOUND.shownOrder, versions: [2, 1] } },
    'out of order',
  ],
  ['webhooks out of order', { orderHooks: SOUND.orderHooks.slice(1) }, 'out of order'],
  ['a webhook that never came', { stepHook: [] }, 'undelivered'],
  [
    'a webhook under a second key',
    { stepHook: [SOUND.stepHook, { ...SOUND.stepHook, id: 'new' }] },
    'doubled',
  ],
  ['a call that is missing', { stepCalls: calls('v', [5]) }, 'lost'],
  ['calls out of order', { stepCalls: calls('v', [5, 4]) }, 'out of order'],
  ['two writers', { stepCalls: { ...SOUND.stepCalls, turns: [1, 1] } }, 'wrong'],
  ['an old state over a newer one', { states: BOTH_APPLIED, otherCalls: calls('t', [2, 1]) }, 'out of order'],
  ['an older state that was applied, and never called', { states: BOTH_APPLIED }, 'lost'],
  ['a stale state that was called', { otherCalls: calls('t', [1, 2]) }, 'wrong'],
  ['the newest state called stale', { states: state(2, 'stale'), otherCalls: [] }, 'lost'],
  ['calls of a key that had no events', { more: calls('other', [4]) }, 'wrong'],
  ['a shipment that is there twice', { more: [moved('shipped', 0), moved('shipped', 0)] }, 'doubled'],
  ['an unnamed event twice', { otherCalls: [calls('t', [2]), calls('u', [1, 1])] }, 'doubled'],
  ['a replay that differs', { replay: { ...SOUND.replay, differences: 1 } }, 'wrong'],
  [
    'a process that crashed',
    { exit: { is: 'exit', phase: 'starting', said: 'TypeError: x is undefined' } },
    'wrong',
  ],
  ['a service that did not settle', { trouble: { is: 'trouble', said: 'A lag of 1' } }, 'wrong'],
  ['a process that an outage ended', { exit: { ...SOUND.exit, phase: 'serving' } }, 'wrong'],
  [
    'a sale that was refused',
    { sale: acknowledged('sale', 'StockMovementRecorded', 'TEA', { branch: 'B', delta: -1 }, 'refused') },
    'wrong',
  ],
  [
    'acknowledged unnamed events out of order',
    {
      more: [2, 3].flatMap((n) => acknowledged(`u${n}`, 'Unnamed', 'u', { n })),
      otherCalls: [calls('t', [2]), calls('u', [3, 2, 1])],
    },
    'out of order',
  ],
  [
    'a level below zero that nobody was told of',
    {
      sale: [
        ...acknowledged('sale', 'StockMovementRecorded', 'TEA', { branch: 'B', delta: -3 }),
        moved('sale', -3),
      ],
      level: { ...SOUND.level, onHand: -1 },
    },
    'undelivered',
  ],
  ['a run without a replay', { replay: [] }, 'unproven'],
  ['a run that was cut short', { end: [] }, 'unproven'],
])('%s is found', async (_, changes, kind) => {
  expect(await kindsIn(changes)).toEqual([kind])
})
