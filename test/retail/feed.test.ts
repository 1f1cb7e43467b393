import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { findMissed } from '#dist/retail/feed/missed'
import { query } from '../../scripts/postgres.js'
import { openFeed } from '../support/feed.js'
import { range } from '../support/notes-app.mjs'
import { serve, TOKEN } from '../support/processes.js'
import { keysFor, newSku, orderOf, stockEvent, stockService, WAIT } from '../support/retail.js'
import {
  backUp,
  describeIn,
  describeKafka,
  describePostgres,
  kafkaStore,
  postgresStore,
} from '../support/stores.js'

const add = (sku, branch, delta) => stockEvent('AdjustmentRequested', sku, { branch, delta })

describeIn('postgresql', 'The change feed', (newStore) => {
  const service = stockService(newStore)
  const send = (...events) => service.post(events, WAIT)

  test("gives a branch its own levels, whatever changes them, and the admin everyone's", async () => {
    const [a, b] = [newSku(), newSku()]
    await send(add('OLD', a, 1))
    const [key] = await keysFor(service, b)
    const feeds = await Promise.all(
      [{ query: `branch=${a.toLowerCase()}` }, { token: key.token }, {}].map((how) => openFeed(service, how)),
    )
    const shown = async (atA, atB) => {
      const levels = [{ [`S ${a}`]: atA }, { [`S ${b}`]: atB }]
      await Promise.all(
        [...levels, { ...levels[0], ...levels[1] }].map((expected, index) => feeds[index].shows(expected)),
      )
    }
    const transfer = (type, data) => stockEvent(`Transfer${type}`, 's', { transfer: a, ...data })

    await send(add('s', a.toLowerCase(), 10), transfer('Requested', { from: a, to: b, quantity: 4 }))
    await shown('6/0/0', '0/0/4')
    await send(transfer('Received', { quantity: 3 }), orderOf(a, [['s', 2]], a))
    await shown('6/2/0', '3/0/1')
    await send(transfer('Cancelled', {}))
    await shown('7/2/0', '3/0/0')
    expect(feeds[0].events.at(-1)).toEqual({
      id: expect.any(String),
      sku: 'S',
      branch: a,
      onHand: '7',
      reserved: '2',
      available: '5',
      inTransit: '0',
    })
  })

  test('resumes from any event with every final level, and without those that did not change', async () => {
    const branch = newSku()
    const query = `branch=${branch}`
    const first = await openFeed(service, { query })
    await send(add('STILL', branch, 1))
    await first.shows({ [`STILL ${branch}`]: '1/0/0' })
    const skus = range(700).map((n) => `S${n}`)
    await send(...skus.map((sku) => add(sku, branch, 1)))
    await expect.poll(() => first.events.length).toBe(701)
    first.close()
    await send(add('S5', branch, 1), add('NEW', branch, 1))

    const final = Object.fromEntries(
      ['STILL', 'NEW', ...skus].map((sku) => [`${sku} ${branch}`, sku === 'S5' ? '2/0/0' : '1/0/0']),
    )
    const cuts = [1, 2, 350, 501, 700, 701].map(async (seen) => {
      const resumed = await openFeed(service, { query, after: first.events[seen - 1].id })
      const before = first.events.slice(0, seen).map(({ sku }) => [`${sku} ${branch}`, '1/0/0'])
      await expect.poll(() => ({ ...Object.fromEntries(before), ...resumed.latest() })).toEqual(final)
      expect(resumed.events.map(({ sku }) => sku)).not.toContain('STILL')
    })
    await Promise.all(cuts)
    for (const after of ['0', 'nonsense', '99999-0123456789', '0.nonsense.UzUKQQ', '0.0.AAoA'])
      await (await openFeed(service, { query, after })).shows(final)
  })

  test('goes on from where a long send was cut, so a reader that is always cut still gets through', async () => {
    const branch = newSku()
    const skus = range(1000).map((n) => `${['S', 'Ω', '😀', 'ﾖ'][n % 4]}${n}`)
    const seen = new Map()
    let after = '0'
    async function takeInBites(count) {
      for (let left = count; left > 0; left -= 250) {
        const feed = await openFeed(service, { query: `branch=${branch}`, after })
        await expect.poll(() => feed.events.length).toBeGreaterThanOrEqual(250)
        feed.close()
        for (const { sku, onHand } of feed.events.slice(0, 250)) seen.set(sku, onHand)
        after = feed.events[249].id
        if (left === count) await send(add(feed.events[0].sku, branch, 10))
      }
    }
    await send(...skus.map((sku) => add(sku, branch, 1)))
    await takeInBites(1000)
    expect(seen.size).toBe(1000)
    await (await openFeed(service, { query: `branch=${branch}`, after })).shows({
      [`S0 ${branch}`]: '11/0/0',
    })

    await send(...skus.map((sku) => add(sku, branch, 1)))
    await takeInBites(1000)
    expect([...seen.values()].sort()).toEqual(['12', ...range(999).map(() => '2')])
    await (await openFeed(service, { query: `branch=${branch}`, after })).shows({
      [`S0 ${branch}`]: '22/0/0',
    })
  })

  test('never shows a level after a newer one', async () => {
    const branch = newSku()
    const feeds = [await openFeed(service, { query: `branch=${branch}` })]
    for (const n of range(60)) {
      await service.post(add('S', branch, 1))
      if (n % 10 === 0) feeds.push(await openFeed(service, { query: `branch=${branch}`, after: '0' }))
    }
    for (const feed of feeds) {
      await feed.shows({ [`S ${branch}`]: '60/0/0' })
      const values = feed.events.map(({ onHand }) => Number(onHand))
      expect(values).toEqual(values.toSorted((a, b) => a - b))
    }
  })
})

for (const [describeOn, name, newStore] of [
  [describePostgres, 'PostgreSQL', postgresStore],
  [describeKafka, 'Kafka', kafkaStore],
]) {
  describeOn(`The change feed across processes, on ${name}`, () => {
    test('shows what a worker applied, ends with its server, and resumes on another', {
      tags: 'slow',
    }, async () => {
      const store = await newStore()
      const [node, worker] = [
        await serve({ ...store, role: 'http' }),
        await serve({ ...store, role: 'worker' }),
      ]
      const feed = await openFeed(node, { query: 'branch=A' })
      await node.post([add('X', 'A', 1), add('Y', 'A', 1)])
      await feed.shows({ 'X A': '1/0/0', 'Y A': '1/0/0' })
      expect((await node.kill('SIGTERM')).code).toBe(0)
      await feed.ended

      const next = await serve({ ...store, role: 'http' })
      await next.post(add('X', 'A', 1), WAIT)
      await (await openFeed(worker, { query: 'branch=A', after: feed.events.at(-1).id })).shows({
        'X A': '2/0/0',
      })
    })
  })
}

describePostgres('The change feed, when levels change without an event', () => {
  test('sends them all again after a promotion, to open feeds and to those that come back', async () => {
    const store = await postgresStore()
    const server = await serve(store)
    await server.post(add('X', 'A', 5), WAIT)
    await query(store.database, 'update evenkeel_stock__1.levels set on_hand = 99')
    const feed = await openFeed(server, { after: '0' })
    await feed.shows({ 'X A': '99/0/0' })
    for (const path of ['stock', 'stock/mend/promote'])
      await server.call(`/v1/replays/${path}`, {
        method: 'POST',
        body: path === 'stock' ? '{"into":"mend"}' : '',
        headers: WAIT,
      })
    await feed.shows({ 'X A': '5/0/0' })
    await (await openFeed(server, { after: feed.events[0].id })).shows({ 'X A': '5/0/0' })
  })

  test('does not trust an id from a history that a restore has lost', async () => {
    const store = await postgresStore()
    const first = await serve(store)
    await first.post(add('X', 'A', 1), WAIT)
    await first.kill('SIGTERM')
    const copy = await backUp(store)
    const lost = await serve(store)
    const feed = await openFeed(lost)
    await lost.post(add('X', 'A', 1))
    await feed.shows({ 'X A': '2/0/0' })

    const restored = await serve(copy)
    await restored.post(add('Y', 'A', 1), WAIT)
    await (await openFeed(restored, { after: feed.events[0].id })).shows({ 'X A': '1/0/0', 'Y A': '1/0/0' })
  })
})

describePostgres('A reader of the change feed', () => {
  const service = stockService(postgresStore)

  test('that takes nothing is dropped, while another goes on', { tags: 'slow' }, async () => {
    const branch = '界'.repeat(128)
    const stalled = connect(Number(new URL(service.url).port), '127.0.0.1').on('error', () => {})
    onTestFinished(() => void stalled.destroy())
    const [accepted] = await once(service.server.server, 'connection')
    stalled.write(`GET /v1/changes HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${TOKEN}\r\n\r\n`)
    await once(stalled, 'data')
    stalled.pause()
    const other = await openFeed(service, { query: 'branch=A' })

    // Until the kernel's buffers are full.
    const skus = range(2000).map((n) => '界'.repeat(120) + n)
    while (accepted.writableLength === 0)
      await service.post(
        skus.map((sku) => add(sku, branch, 1)),
        WAIT,
      )
    await service.post([...skus.map((sku) => add(sku, branch, 1)), add('X', 'A', 1)], WAIT)
    await other.shows({ 'X A': '1/0/0' })
    expect(accepted.writableLength).toBeLessThan(1_000_000)
    await expect.poll(() => accepted.destroyed).toBe(true)
  })

  test('that has been away for over 100,000 events is sent every level, and costs the others nothing', async () => {
    const [consumer] = service.engine.app.consumers
    const near = await service.engine.mark(consumer)
    await service.post(add('Y', 'A', 1), WAIT)
    const to = await service.engine.mark(consumer)
    const far = { ...near, position: 0, events: to.events - 100_001 }
    const absences = [far, near].map((from) => ({ branch: 'A', from, to }))
    expect(await findMissed(service.engine, absences)).toEqual([undefined, ['Y\nA']])
  })

  test("is turned away beyond its branch's 100 feeds", async () => {
    const [key] = await keysFor(service, 'GREEDY')
    const feeds = await Promise.all(range(100).map(() => openFeed(service, { token: key.token })))
    expect((await key.call('/v1/changes')).status).toBe(429)
    for (const feed of feeds) feed.close()
    await expect.poll(() => openFeed(service, { token: key.token }).then(() => true)).toBe(true)
  })
})
