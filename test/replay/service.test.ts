// The stock service as a process, with real receivers that count what arrives.

import { readFileSync } from 'node:fs'
import pg from 'pg'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { range } from '../support/notes-app.mjs'
import { evenkeel, flags, launch, serve, TOKEN } from '../support/processes.js'
import { drained, httpReceiver, SECRET, smtpReceiver } from '../support/receivers.js'
import { traffic } from '../support/replays.js'
import { count, minutesAgo, movement, orderEvent, request, WAIT } from '../support/retail.js'
import {
  backUp,
  describeIn,
  describeKafka,
  describePostgres,
  embeddedStore,
  kafkaStore,
  postgresStore,
} from '../support/stores.js'

const env = { EVENKEEL_TOKEN: TOKEN, EVENKEEL_WEBHOOK_SECRET: SECRET }
const order = (id) => [
  orderEvent(id, 1, 'Created', {
    branch: 'a',
    lines: [{ sku: 'tea', quantity: 1 }],
    email: `${id}@example.com`,
  }),
  orderEvent(id, 2, 'Paid'),
]
const product = (sku, reorderLevel) => ({
  ...request(sku, 0),
  type: 'ProductUpdated',
  data: { name: 'Tea', reorderLevel },
})
const post = (server, path, body = {}) =>
  server.call(`/v1/${path}`, { method: 'POST', body: JSON.stringify(body), headers: WAIT })

async function withReceivers(store) {
  const hooks = await httpReceiver()
  const smtp = await smtpReceiver()
  return { calls: hooks.calls, mails: smtp.mails, options: { ...store, webhook: hooks.url, smtp: smtp.url } }
}

test('the stock service tells of each order status, each crossing and each alert, signed with a secret that it made', async () => {
  const { calls, mails, options } = await withReceivers(await embeddedStore())
  const server = await serve(options)
  const [created, paid] = order('o1')
  await server.post(
    [paid, created, orderEvent('o1', 3, 'Paid'), orderEvent('o1', 4, 'Cancelled'), created],
    WAIT,
  )
  await server.post(product('tea', 5), WAIT)
  const deltas = [10, -4, -1, -1, -100, 3, -2]
  await server.post([...deltas.map((delta) => request('tea', delta)), request('plain', 1)], WAIT)
  await server.post(
    [movement('tea', -6, minutesAgo(-0.5)), movement('tea', -1, minutesAgo(-0.5)), request('plain', -1)],
    WAIT,
  )
  await server.post({ ...paid, data: { again: true } }, WAIT)
  await expect.poll(() => calls.some(({ body }) => body.type === 'engine.alert')).toBe(true)
  await drained(server)

  const signer = new Webhook(readFileSync(`${options.data}/webhook-secret`, 'utf8'))
  const bodies = calls.map(({ raw, headers }) => signer.verify(raw, headers))
  const about = (prefix) => bodies.filter(({ type }) => type.startsWith(prefix))
  expect(about('order').map(({ type, data }) => [type, data])).toEqual([
    ['order.created', { id: 'o1', status: 'created', version: 1, branch: 'A' }],
    ['order.paid', { id: 'o1', status: 'paid', version: 2, branch: 'A' }],
    ['order.cancelled', { id: 'o1', status: 'cancelled', version: 4, branch: 'A' }],
  ])
  expect(about('stock').map(({ type, data }) => `${type} ${data.sku} ${data.onHand}`)).toEqual([
    'stock.low TEA 5',
    'stock.low TEA 5',
    'stock.negative TEA -1',
  ])
  expect(about('engine')).toMatchObject([{ data: { consumer: 'orders', kind: 'conflict' } }])
  expect(mails.map(({ to, subject }) => `${to}: ${subject}`)).toEqual(
    ['received', 'paid', 'cancelled'].map((news) => `o1@example.com: Your order o1 has been ${news}`),
  )
  const replayed = await evenkeel(['replay', 'stock', '--into', 'check', '--data', options.data])
  expect(replayed.stdout).toMatch(
    /Effects blocked: 4 \(publish:order-lines 1, webhook 3\)\.\nRows that differ from live at position \d+: 0\./,
  )
})

describeIn('kafka', 'with receivers listening', (newStore) => {
  test('a replay across kill -9 and through the last event calls nobody; a promotion under traffic loses and doubles nothing', {
    tags: 'slow',
  }, async () => {
    const { calls, mails, options } = await withReceivers(await newStore())
    const first = await serve(options, { env })
    await first.post(
      range(15).flatMap((n) => order(`old-${n}`)),
      WAIT,
    )
    await drained(first)
    await first.call('/v1/replays/orders', {
      method: 'POST',
      body: JSON.stringify({ into: 'again', rate: 15 }),
    })
    await expect
      .poll(async () => (await first.call('/v1/replays/orders/again')).body.events)
      .toBeGreaterThan(2)
    await first.kill()

    const server = await serve(options, { env })
    await expect
      .poll(async () => (await server.call('/v1/replays/orders/again')).body)
      .toMatchObject({ state: 'ready', events: 45, differences: 0, blocked: { webhook: 30, email: 30 } })
    await drained(server)
    expect([calls.length, mails.length]).toEqual([30, 30])

    const live = traffic((n) => server.post(order(`new-${n}`), WAIT))
    await live.more(3)
    expect((await post(server, 'replays/orders/again/promote', { rate: null })).body).toMatchObject({
      state: 'live',
    })
    await live.more(3)
    expect((await post(server, 'replays/orders/rollback')).body).toMatchObject({
      name: 'original',
      state: 'live',
    })
    await live.more(3)
    const ids = [...range(15).map((n) => `old-${n}`), ...range(await live.stop()).map((n) => `new-${n}`)]
    await drained(server)
    for (const id of ids) {
      expect(calls.filter(({ body }) => body.data.id === id).map(({ body }) => body.type)).toEqual([
        'order.created',
        'order.paid',
      ])
      expect(mails.filter(({ to }) => to[0] === `${id}@example.com`)).toHaveLength(2)
      expect((await server.call(`/v1/orders/${id}`)).body.history).toHaveLength(2)
    }
    expect((await server.call('/v1/audit')).body.ok).toBe(true)
  })
})

describePostgres('the commands', () => {
  test('the audit finds damage, and a replay that is cut off goes on, mends it, and lets the answers given stand', {
    tags: 'slow',
  }, async () => {
    const store = await postgresStore()
    const run = (...args) => evenkeel([...args, ...flags(store)])
    const server = await serve(store)
    await server.post(
      [count('tea', 10, minutesAgo(9)), movement('tea', -3, minutesAgo(20)), request('mug', 4)],
      WAIT,
    )
    expect(await run('audit')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Taken in +3 +0 +0\n +applied +3/),
    })

    // Each wrong level then gives a wrong answer, which the till acts on.
    await query(
      store.database,
      "update evenkeel_stock__1.levels set on_hand = case sku when 'TEA' then 0 else 50 end",
    )
    const answers = (await server.post([request('tea', -1), request('mug', -9)], WAIT)).body.results
    expect(answers.map(({ status }) => status)).toEqual(['refused', 'applied'])
    expect(await run('audit')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(
        'stock: MUG at A has 41 on hand from 2 entries, and its history gives -5 from 2.',
      ),
    })

    const cutOff = launch(['replay', 'stock', '--into', 'mend', '--rate', '1', ...flags(store)])
    await expect
      .poll(async () => (await server.call('/v1/replays/stock/mend')).body.events)
      .toBeGreaterThan(0)
    await cutOff.kill()
    const report = await run('replay', 'stock', '--into', 'mend', '--rate', 'none', '--json')
    expect(JSON.parse(report.stdout)).toEqual({ events: 5, effectsBlocked: 1, differences: 2 })
    expect((await run('replay', 'differences', 'stock', 'mend')).stdout).toMatch(
      /levels +TEA, A +on_hand=0 +on_hand=10\n/,
    )
    expect(await run('replay', 'promote', 'stock', 'mend', '--by', 'on-call')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/is live since .*, by on-call/),
    })
    expect((await server.call('/v1/stock')).body.items.map(({ onHand }) => onHand)).toEqual(['-5', '10'])
    expect((await run('audit')).code).toBe(0)
    expect(await run('replay', 'drop', 'stock', 'mnd')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no replay named "mnd"'),
    })

    const damages = {
      inbox: 'delete from evenkeel.inbox where status is not null',
      journal: 'delete from evenkeel.journal where position = 1',
      log: 'update evenkeel.positions set first_offset = next_offset',
      events: 'update evenkeel.consumers set repeats = 1',
    }
    await query(
      store.database,
      'create table whole as table evenkeel.journal; update evenkeel.journal set entries = substr(entries, 1, 20)',
    )
    expect((await run('audit')).stdout).toContain('stock: A batch after position 0 cannot be read')
    await query(
      store.database,
      'update evenkeel.journal j set entries = whole.entries from whole where j.batch = whole.batch',
    )
    for (const [subject, damage] of Object.entries(damages)) {
      const found = async () =>
        (await server.call('/v1/audit')).body.consumers[0].mismatches.map(({ subject }) => subject)
      expect(await found()).not.toContain(subject)
      await query(store.database, damage)
      expect(await found()).toContain(subject)
    }
  })
})

describePostgres('a command that freezes inside a promotion', () => {
  test('holds up the consumer only until its lease runs out', { tags: 'slow' }, async () => {
    const store = await postgresStore()
    const server = await serve(store)
    await evenkeel(['replay', 'stock', '--into', 'next', ...flags(store)])
    const blocker = new pg.Client(store.database)
    await blocker.connect()
    await blocker.query('begin; lock evenkeel.replay_differences')
    const command = launch(['replay', 'promote', 'stock', 'next', ...flags(store)])
    await expect
      .poll(() =>
        query(
          store.database,
          `select from pg_locks join pg_database d on d.oid = database
           where not granted and locktype = 'relation' and datname = current_database()`,
        ),
      )
      .toHaveLength(1)
    command.child.kill('SIGSTOP')
    await blocker.end()
    expect((await server.post(request('tea', 1), { prefer: 'wait=40' })).body.results).toMatchObject([
      { status: 'applied' },
    ])
    // The server may have taken the promotion up by now.
    expect((await server.call('/v1/replays/stock/next')).body.state).toMatch(/interrupted|running|live/)
  })
})

describeKafka('serve --replay-only', () => {
  test('on a copy takes no events, joins no group, and sends none of the effects that were waiting', {
    tags: 'slow',
  }, async () => {
    const store = await kafkaStore()
    const down = await httpReceiver(() => 503)
    const production = await serve({ ...store, webhook: down.url }, { env })
    await production.post(order('o1'), WAIT)
    await production.call('/v1/status', { headers: WAIT })
    await production.kill('SIGTERM')
    const copy = await backUp(store)
    await query(copy.database, 'update evenkeel.effects set due_micros = 0 where due_micros is not null')
    await (await serve(store)).post(order('o2'), WAIT)

    const { calls, mails, options } = await withReceivers(copy)
    const rehearsal = await serve(options, { env: { ...env, EVENKEEL_REPLAY_ONLY: '1' } })
    expect(await rehearsal.post(order('o3'))).toMatchObject({ status: 503, body: { code: 'no-intake' } })
    const replayed = await evenkeel(
      ['replay', 'orders', '--into', 'try', '--effects', 'unsent', '--url', rehearsal.url],
      { env },
    )
    expect(replayed.stdout).toContain('Effects blocked: 6 (email 2, publish:stock 2, webhook 2).')
    expect((await rehearsal.call('/v1/status')).body).toMatchObject({
      consumers: [{ workers: 0 }, { workers: 0, applied: 3 }, { workers: 0 }],
      effects: [{ waiting: 0 }, { waiting: 0 }, { name: 'webhook', waiting: 2 }],
    })
    await rehearsal.kill('SIGTERM')
    expect((await evenkeel(['audit', '--database', copy.database])).code).toBe(0)
    expect([calls, mails]).toEqual([[], []])
  })
})
