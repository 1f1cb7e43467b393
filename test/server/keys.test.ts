import { randomUUID } from 'node:crypto'
import { beforeAll, expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { openFeed } from '../support/feed.js'
import { caughtUp, range, statuses } from '../support/notes-app.mjs'
import { evenkeel, flags, httpClient, ROOT, serve } from '../support/processes.js'
import {
  count,
  keysFor,
  minutesAgo,
  newSku,
  orderEvent,
  orderOf,
  request,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { anyStore, describePostgres, describeStores, postgresStore, scratchFile } from '../support/stores.js'

const as = (branch, event) => ({ ...event, source: `/branches/${encodeURIComponent(branch)}` })

describeStores('A key', (newStore) => {
  const service = stockService(newStore)
  const keys = {}
  beforeAll(async () => {
    for (const key of await keysFor(service, 'a', 'b', 'c', 'a/b')) keys[key.scope] = key
    keys.reader = (await keysFor(service))[0]
  })
  const send = async (branch, ...events) => {
    const { status, body } = await keys[branch].post(
      events.map((event) => as(branch, event)),
      WAIT,
    )
    return body.results ? statuses(body.results) : `${status} ${body.field}`
  }

  test('opens only the routes that are listed for its kind', async () => {
    const { paths } = (await service.call('/openapi.json')).body
    const routes = Object.entries(paths)
      .filter(([path]) => path.startsWith('/v1'))
      .flatMap(([path, methods]) => Object.keys(methods).map((method) => [method.toUpperCase(), path]))
    async function openTo({ token }) {
      const open = []
      for (const [method, path] of routes) {
        const headers = { authorization: `Bearer ${token}` }
        const { status, body } = await fetch(service.url + path.replace(/{\w+}/g, 'x'), { method, headers })
        await body.cancel()
        if (status !== 403) open.push(`${method} ${path.slice(3)}`)
      }
      return open.sort()
    }
    const own =
      'branches caught-up changes daily-totals events/outcome imports imports/entries movements orders orders/{id} products/{sku} reservations stock stock/course stock/search transfers variances'
    const posts = ['events', 'imports/check-levels', 'imports/check-overlap', 'imports/check-rows']
    expect(await openTo(keys.A)).toEqual([
      ...own.split(' ').map((path) => `GET /${path}`),
      ...posts.map((path) => `POST /${path}`),
    ])
    expect(await openTo(keys.reader)).toEqual(
      routes
        .flatMap(([method, path]) =>
          method === 'GET' && !['/v1/keys', '/v1/backup'].includes(path) ? `GET ${path.slice(3)}` : [],
        )
        .sort(),
    )
  })

  test('of a branch reads that branch and no other, on every route', async () => {
    const sku = newSku()
    const trading = (branch) =>
      [
        count(sku, 9, minutesAgo(5)),
        request(sku, -1),
        stockEvent('ReservationRequested', sku, { reservation: 'r', quantity: 1 }),
      ].map((event) => ({ ...event, data: { ...event.data, branch } }))
    const foreign = [
      ...trading('B'),
      stockEvent('TransferRequested', sku, { transfer: 't', from: 'B', to: 'C', quantity: 1 }),
      orderOf(sku, [[sku, 1]], 'B'),
    ]
    await send('A', ...trading('A'))
    await send('B', ...foreign)

    const lists = [
      'stock?',
      'movements?',
      'reservations?',
      'transfers?',
      'daily-totals?zone=UTC&',
      'variances?zone=UTC&',
    ]
    for (const path of [...lists.map((list) => `/v1/${list}sku=${sku}&`), '/v1/branches?']) {
      const branchesFor = async ({ call }) => [
        ...new Set((await call(path)).body.items.map(({ branch, from }) => branch ?? from)),
      ]
      expect(await branchesFor(keys.A)).toEqual(path.includes('transfers') ? [] : ['A'])
      expect(await branchesFor(keys.reader)).toContain('B')
      expect((await keys.A.call(`${path}branch=b`)).status).toBe(403)
    }
    expect((await keys.A.call('/v1/changes?branch=b')).status).toBe(403)
    for (const [path, status] of [
      [`/v1/orders/${sku}`, 404],
      [`/v1/events/outcome?source=/branches/B&id=${foreign[0].id}`, 403],
    ])
      expect([(await keys.A.call(path)).status, (await keys.B.call(path)).status]).toEqual([status, 200])
  })

  test.each([
    ['A', '/branches/A', 200],
    ['A', '/branches/a/tills/3', 200],
    ['A/B', '/branches/A%2FB', 200],
    ['A/B', '/branches/A/B', 403],
    ['A', '/branches/A%2FB', 403],
    ['A', '/branches/AB', 403],
    ['A', '/branches/%', 403],
    ['A', '/consumers/orders/stock', 403],
  ])('of %s with the source %s gets %i', async (branch, source, status) => {
    const event = stockEvent('AdjustmentRequested', newSku(), { branch, delta: 1 }, { source })
    expect((await keys[branch].post(event, WAIT)).status).toBe(status)
  })

  test('of a branch changes no other, and nothing of such a request is stored', async () => {
    const sku = newSku()
    const atB = stockEvent('AdjustmentRequested', sku, { branch: 'b', delta: 1 })
    expect(await send('A', request(sku, 1), atB)).toBe('403 data.branch')
    expect(
      await send(
        'A',
        stockEvent('TransferRequested', sku, { transfer: 't', from: 'B', to: 'A', quantity: 1 }),
      ),
    ).toBe('403 data.from')
    expect(await send('A', orderOf(sku, [[sku, 1]], 'B'))).toBe('403 data.branch')
    expect(await send('A', { ...atB, type: 'ProductUpdated', data: { name: 'Mine' } })).toBe('403 type')
    await caughtUp(service.engine)
    expect(await service.levels(sku)).toEqual({})
  })

  test('acts only on its own side of a transfer, whatever its event claims', async () => {
    const sku = newSku()
    const step = (type, data, more) => stockEvent(`Transfer${type}`, sku, { transfer: 't', ...data }, more)
    await send('A', request(sku, 5), step('Requested', { from: 'A', to: 'B', quantity: 5 }))
    const claiming = (branch) => [
      step('Received', { quantity: 1, branch }, { keyscope: 'B' }),
      step('Cancelled', { branch }, { keyscope: 'A' }),
    ]
    expect(await send('C', ...claiming('B'))).toEqual([
      'refused:unknown-transfer',
      'refused:unknown-transfer',
    ])
    expect(await send('B', ...claiming('B'))).toEqual(['applied', 'refused:wrong-side'])
    expect(await send('A', ...claiming('A'))).toEqual(['refused:wrong-side', 'applied'])
    expect(await service.levels(sku)).toEqual({ A: '4/0/0', B: '1/0/0' })
  })

  test("uses up no version of another branch's order, nor of one that does not exist yet", async () => {
    const [id, viaLibrary] = [randomUUID(), randomUUID()]
    expect(await send('A', orderEvent(id, 2, 'Cancelled'))).toBe('403 subject')
    await service.post(orderOf(id, [['S', 1]], 'B'))
    await service.engine.publish([orderOf(viaLibrary, [['S', 1]], 'B')], { waitMs: 60_000 })
    for (const order of [id, viaLibrary]) {
      expect(await send('A', orderEvent(order, 2, 'Cancelled'))).toBe('403 subject')
      expect(await send('A', { ...orderOf(order, [['S', 1]]), aggregateepoch: 1 })).toBe('403 subject')
      expect(await send('B', orderEvent(order, 2, 'Paid'))).toEqual(['applied'])
    }
  })

  test("cannot lay an event in wait for another branch's order", async () => {
    const [id, sku] = [randomUUID(), newSku()]
    const waiting = [{ ...orderOf(id, [[sku, 1]]), aggregateversion: 3 }, orderEvent(id, 2, 'Fulfilled')]
    expect(await send('A', ...waiting)).toBe('403 subject')

    // As intake lets it by while an order from Kafka is unread.
    await service.engine.publish([orderOf(id, [[sku, 4]], 'B')])
    const [result] = await service.engine.publish([waiting[1]], {
      attributes: { keyscope: 'A' },
      waitMs: 60_000,
    })
    expect(result).toMatchObject({ status: 'refused', reason: 'wrong-branch' })
  })

  test('of two branches that take one order id at once, one has it', async () => {
    const races = range(20).map(async () => {
      const id = randomUUID()
      const both = ['A', 'B'].map((branch) =>
        send(branch, orderEvent(id, 2, 'Paid'), orderOf(id, [['S', 1]], branch)),
      )
      return (await Promise.all(both)).map(String).sort()
    })
    for (const outcomes of await Promise.all(races))
      expect(outcomes).toEqual(['403 subject', 'applied,applied'])
  })
})

describePostgres('evenkeel keys', () => {
  test('makes keys in bulk, stores no token, and a revocation holds at once in another process, feeds included', {
    tags: 'slow',
  }, async () => {
    const store = await postgresStore()
    const server = await serve(store)
    const run = async (...args) =>
      JSON.parse((await evenkeel(['keys', ...args, ...flags(store), '--json'])).stdout)
    const one = await run('create', '--branch', 'york', '--note', 'till 1')
    expect(one).toMatchObject({ id: expect.any(String), token: expect.any(String), branch: 'YORK' })
    const many = await run(
      'create',
      '--branches',
      scratchFile(
        `\uFEFF${range(1200)
          .map((n) => ` b${n}\r\n`)
          .join('')}\r\n`,
      ),
    )
    expect(many.map(({ branch }) => branch)).toEqual(range(1200).map((n) => `B${n}`))
    expect(await run('create', '--read-only')).toMatchObject({ branch: null })
    expect(await run()).toHaveLength(1202)
    expect(
      JSON.stringify([await run(), await query(store.database, 'table evenkeel.access_keys')]),
    ).not.toContain(one.token.slice(3))

    const listed = await evenkeel(['stock', '--url', server.url, '--json'], {
      env: { EVENKEEL_TOKEN: one.token },
    })
    expect(listed).toMatchObject({ code: 0, stdout: '[\n]\n' })
    const feed = await openFeed(server, { token: one.token })
    const other = await serve({ ...store, role: 'http' })
    const statusFor = async ({ token }) => (await httpClient(server.url, token).call('/v1/stock')).status
    expect(await statusFor(one)).toBe(200)
    await other.call(`/v1/keys/${one.id}/revoke`, { method: 'POST' })
    expect([await statusFor(one), await statusFor(many[0])]).toEqual([401, 200])
    await feed.ended
    expect(await run('revoke', many[0].id)).toMatchObject([{ branch: 'B0', revokedAt: expect.any(String) }])
    expect(await run('--branch', 'York')).toMatchObject([{ note: 'till 1', revokedAt: expect.any(String) }])

    for (const [args, message] of [
      [['create'], /Give one of/],
      [['create', '--branches', scratchFile('code,name\nB1,Leeds\n')], /Line 1 .* row of a table/],
      [['create', '--branches', scratchFile('Branch code\nB1\n')], /Line 1 .* a header/],
      [['create', '--branches', scratchFile('B1\n6.26E+12\n')], /spreadsheet has turned/],
      [['create', '--branch', 'YORK,LEEDS'], /looks like a list/],
      [['revoke', many[1].token], /^error: That is a token/],
    ])
      expect(await evenkeel(['keys', ...args, ...flags(store)])).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(message),
      })
  })
})

test('an app that says nothing of scopes has only read-only keys', async () => {
  const server = await serve({ ...(await anyStore()), app: `${ROOT}examples/wallets.js` })
  expect((await server.call('/v1/keys', { method: 'POST', body: '{"scopes":["a"]}' })).status).toBe(400)
  const [reader] = await keysFor(server)
  expect([(await reader.call('/v1/status')).status, (await reader.post([])).status]).toEqual([200, 403])
})
