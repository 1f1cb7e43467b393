import { AssertionError } from 'node:assert'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineApp, defineConsumer, defineStream, refuse } from 'evenkeel'
import { startTester } from 'evenkeel/testing'
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { z } from 'zod'
import { retailApp } from '#dist/retail/app'
import { scratchDirectory } from '../support/stores.js'

const amount = z.object({ cents: z.int() })
const upcasters = {
  Paid: [{ from: 1, note: 'Was in euros.', upcast: ({ euros }) => ({ cents: euros * 100 }) }],
}
const streams = [
  defineStream({ name: 'wallets', ordering: 'version', events: { Added: amount, Taken: amount } }),
  defineStream({ name: 'tills', ordering: 'arrival', events: { Paid: amount, Noted: amount }, upcasters }),
  defineStream({ name: 'limits', ordering: 'latest', by: 'occurred', events: { Limited: amount } }),
]

/** Each test can give the handlers a fault. */
let fault = ''
const remembered = new Set()

const wallets = defineConsumer({
  name: 'wallets',
  streams,
  tables: { balances: { ignore: ['touched'] } },
  migrations: [
    {
      number: 1,
      name: 'balances',
      olderCode: 'incompatible',
      sql: `create table balances (wallet text primary key, cents bigint, touched timestamptz default clock_timestamp());
            create table limits (wallet text primary key, cents bigint)`,
    },
  ],
  async handleBatch(events, { sql, effect, publish }) {
    const loaded = await sql`select wallet, cents::int from balances`
    const before = new Map(loaded.map(({ wallet, cents }) => [wallet, cents]))
    const now = new Map(before)
    const outcomes = []
    for (const event of events) outcomes.push(await apply(event))
    return outcomes

    async function apply(event) {
      const { type, key, id, data } = event
      if (data.cents === 13) throw new Error('Unlucky')
      if (type === 'Noted') return
      if (type === 'Limited') {
        const kept = fault === 'sums a whole state' ? 1 : 0
        await sql`insert into limits values (${key}, ${data.cents})
                  on conflict (wallet) do update set cents = excluded.cents + ${kept} * limits.cents`
        return void effect('tell', `limit ${id}`, null, { event })
      }
      const held = (fault === 'forgets its own batch' ? before : now).get(key) ?? 0
      if (type === 'Taken' && held < data.cents) return refuse('too-little')
      // Each run has a new table, so an event is remembered only across a crash.
      const seen = `${id} ${(await sql`select 'balances'::regclass::oid`)[0].oid}`
      if (fault === 'remembers in memory' && remembered.has(seen)) return
      remembered.add(seen)
      const fee = fault === 'reads the clock' ? Math.round(performance.now() * 1000) : 0
      now.set(key, held + (type === 'Taken' ? -data.cents : data.cents) + fee)
      await sql`insert into balances values (${key}, ${now.get(key)}) on conflict (wallet) do update set cents = excluded.cents`
      effect('tell', `moved ${id}`, { cents: data.cents }, { event })
      if (type === 'Paid')
        publish(`note ${id}`, { type: 'Noted', subject: key, dataversion: 1, data }, { event })
    }
  },
})

const step = (subject, aggregateversion, type, cents) => ({
  type,
  subject,
  aggregateversion,
  data: { cents },
})
const paid = (subject, cents) => ({ type: 'Paid', subject, dataversion: 2, data: { cents } })
const limit = (day, cents) => ({
  type: 'Limited',
  subject: 'l',
  time: `2026-03-0${day}T00:00:00Z`,
  data: { cents },
})
const STORY = [
  step('a', 1, 'Added', 500),
  step('b', 1, 'Added', 70),
  paid('c', 1),
  limit(1, 10),
  step('a', 2, 'Taken', 200),
  step('b', 2, 'Taken', 90),
  paid('c', 2),
  limit(2, 20),
  step('a', 3, 'Taken', 300),
]

const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  )
const batchesOf = ({ message }) =>
  message
    .match(/^(Batch.*| {2}\{"specversion.*)$/gm)
    .map((line) => (line.startsWith('Batch') ? line : JSON.parse(line).type))

describe('The tester', () => {
  let tester = null
  beforeAll(async () => {
    tester = await startTester(defineApp({ consumers: [wallets], effects: { tell: null } }))
  })
  afterAll(() => tester.stop())
  afterEach(() => {
    fault = ''
  })

  test('gives the outcomes, rows, effects, published events and parked keys of some events', async () => {
    const events = [
      step('a', 2, 'Taken', 900),
      step('a', 1, 'Added', 500),
      paid('c', 1),
      step('z', 2, 'Added', 1),
    ]
    expect(
      await tester.run([...events, { ...events[1], id: '2' }], { now: '2026-03-04T00:00:00Z' }),
    ).toMatchObject({
      now: '2026-03-04T00:00:00.000Z',
      outcomes: ['refused:too-little', 'applied', 'applied', 'parked:gap', 'applied'],
      rows: {
        'wallets.balances': [
          { wallet: 'c', cents: 1 },
          { wallet: 'a', cents: 500 },
        ],
        'wallets.limits': [],
      },
      effects: [
        { name: 'tell', businessKey: 'moved 2', key: 'a', payload: { cents: 500 } },
        { name: 'tell', businessKey: 'moved 3', key: 'c', payload: { cents: 1 } },
      ],
      published: [{ type: 'Noted', id: 'note 3' }],
      parked: [{ consumer: 'wallets', key: 'z', reason: 'gap' }],
    })
  })

  test('checks only what a case names, each time on an empty store, and says what differs', async () => {
    const events = [step('a', 1, 'Added', 500), step('b', 1, 'Added', 70)]
    const good = {
      events,
      rows: { 'wallets.balances': [{ cents: 70 }, { cents: 500 }] },
      effects: [{ key: 'a' }, { key: 'b' }],
    }
    await Promise.all([tester.check(good), tester.check(good)])
    for (const [wrong, message] of [
      [
        { rows: { 'wallets.balances': [{ cents: 70 }, { cents: 501 }] } },
        /expected \{"cents":501\}\n +found +\{"cents":500\}$/,
      ],
      [{ rows: { 'wallets.balances': [] } }, /found +\{"cents":500,"wallet":"a"\}/],
      [{ rows: { balances: [] } }, /no table balances, only wallets\.balances/],
      [{ effects: [{ key: 'b' }, { key: 'a' }] }, /effects are in another order/],
      [{ outcomes: ['applied'] }, /outcomes differ/],
      [{ published: [{ type: 'Noted' }] }, /published events differ/],
      [{ parked: [{ key: 'a' }] }, /parked keys differ/],
      [{ events: [step('a', 1, 'Added', 13)] }, /failed on key "a": Unlucky/],
    ]) {
      const error = await failureOf(tester.check({ events, ...wrong }))
      expect(error).toBeInstanceOf(AssertionError)
      expect(error.message).toMatch(message)
    }
    await tester.check({ events, effects: [{ name: 'tell', payload: { cents: 500 } }, { key: 'b' }] })
    await expect(
      tester.check({ events, rows: { 'wallets.balances': [{ cents: 70 }, { wallet: 'a' }] } }),
    ).rejects.toThrow('the same fields')
    await expect(tester.check({ events, effects: [{ key: undefined }] })).rejects.toThrow(
      'expects undefined as key',
    )
    await expect(tester.check({ events, row: {} })).rejects.toThrow('unknown option row')
    await expect(tester.run([step('a', 1, 'Added', 0.5)])).rejects.toThrow('data.cents')
  })

  test('passes a sound handler, however it is shaken or replayed', async () => {
    await tester.shake(STORY, { runs: 8 })
    await tester.checkReplay(STORY)
  })

  test.each([
    ['forgets its own batch', ['Batch 1:', /Added|Paid/, /Taken|Paid/]],
    ['remembers in memory', ['Batch 1 crashes before it commits and comes again:', /Added|Paid/]],
    ['sums a whole state', ['Batch 1:', 'Limited', 'Batch 2:', 'Limited']],
  ])('shakes out the smallest case for a handler that %s', async (name, smallest) => {
    fault = name
    const error = await failureOf(tester.shake(STORY, { seed: 3 }))
    expect(batchesOf(error)).toEqual(
      smallest.map((line) => (line instanceof RegExp ? expect.stringMatching(line) : line)),
    )
    expect(error.message).toMatch(/^Run \d+ of seed 3 failed.*The rows of wallets\.\w+ differ/s)
    if (name === 'remembers in memory')
      expect((await failureOf(tester.shake(STORY, { seed: 3 }))).message).toBe(error.message)
  })

  test("keeps a key's order of arrival unless told not to, and takes a check of the caller's own", async () => {
    const events = [paid('c', 1), paid('c', 2), paid('c', 3)]
    const check = ({ effects }) =>
      expect(effects.map(({ payload }) => payload.cents)).toSatisfy((all) => `${all}` === `${all.toSorted()}`)
    await tester.shake(events, { check, runs: 6 })
    expect(batchesOf(await failureOf(tester.shake(events, { check, anyOrder: true })))).toHaveLength(4)
  })

  test('passes nothing that it has not checked', async () => {
    const early = [step('a', 2, 'Added', 1)]
    await expect(tester.shake(early)).rejects.toThrow(
      'No event reached a handler. Their outcomes: parked:gap.',
    )
    await expect(tester.checkReplay(early)).rejects.toThrow('No event reached a handler')
    await expect(tester.shake([paid('c', 1)], { check: () => false })).rejects.toThrow(
      'The check returned false',
    )
  })

  test('finds a handler that replays to other rows', async () => {
    fault = 'reads the clock'
    await expect(tester.checkReplay([paid('c', 1)])).rejects.toThrow(
      /differs from live, in 1 of its rows:\n +balances/,
    )
  })

  test("runs saved cases against today's consumer, and names each that fails", async () => {
    const folder = scratchDirectory()
    await expect(tester.checkFixtures(folder)).rejects.toThrow('no .json fixtures')
    const save = (name, fixture) =>
      writeFileSync(join(folder, name), `\uFEFF${JSON.stringify(fixture, null, 2)}\r\n`)
    const inEuros = [{ type: 'Paid', subject: 'c', data: { euros: 2 } }]
    save('recorded.json', await tester.run(STORY))
    save('euros.json', { events: inEuros, rows: { 'wallets.balances': [{ cents: 200 }] } })
    expect(await tester.checkFixtures(folder)).toBe(2)

    save('renamed.json', { events: [{ type: 'Tendered', subject: 'c' }] })
    writeFileSync(join(folder, 'torn.json'), '{"events": [')
    fault = 'sums a whole state'
    await expect(tester.checkFixtures(folder)).rejects.toThrow(
      /^\S+recorded\.json: The rows of wallets\.limits differ.*renamed\.json: .*"Tendered" is unknown.*torn\.json: malformed JSON/s,
    )
  })
})

test("the tester runs consumers that publish to each other, and one that writes to a user's tables", async () => {
  const [orders] = retailApp.consumers.find(({ name }) => name === 'orders').streams
  const mine = defineConsumer({
    name: 'mine',
    streams: [orders],
    tables: { placed: {} },
    handle: ({ key }, { sql }) => sql`insert into placed values (${key})`,
  })
  const app = defineApp({
    consumers: [
      ...retailApp.consumers,
      mine,
      defineConsumer({ name: 'quiet', streams: [orders], handle() {} }),
    ],
    effects: { webhook: null, email: null },
  })
  const tester = await startTester(app, { setup: 'create table placed (id text)' })
  try {
    const order = (subject) => ({
      ...{ type: 'OrderCreated', subject, aggregateversion: 1 },
      data: { branch: 'A', lines: [{ sku: 'TEA', quantity: 2 }] },
    })
    const hold = { branch: 'A', reservation: 'r', quantity: 1, ttlSeconds: 60 }
    const events = [
      { type: 'StockAdjustmentRequested', subject: 'TEA', data: { branch: 'A', delta: 4 } },
      { type: 'StockReservationRequested', subject: 'TEA', data: hold },
      order('one'),
      order('two'),
    ]
    const { published } = await tester.check({
      events,
      now: new Date('2026-03-04T00:00:00Z'),
      rows: {
        'orders.orders': [
          { id: 'one', stock: 'reserved' },
          { id: 'two', stock: 'short' },
        ],
        'stock.levels': [{ on_hand: 4, reserved: 3 }],
        'public.placed': [{ id: 'one' }, { id: 'two' }],
      },
    })
    expect(published[0]).toMatchObject({ type: 'StockReservationExpired', at: '2026-03-04T00:01:00.000Z' })
    await tester.checkReplay(events)
    const check = ({ rows }) =>
      expect(rows['stock.levels'].every(({ on_hand, reserved }) => reserved <= on_hand)).toBe(true)
    await tester.shake(events, { check, runs: 3 })
  } finally {
    await tester.stop()
  }
})
