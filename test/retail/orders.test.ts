import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { caughtUp, statuses } from '../support/notes-app.mjs'
import { evenkeel, TOKEN } from '../support/processes.js'
import { created, minutesAgo, newSku, orderEvent, stockService, WAIT } from '../support/retail.js'
import { describeIn } from '../support/stores.js'

describeIn('kafka', 'Orders and products', (newStore) => {
  const service = stockService(newStore)
  const send = async (...events) => statuses((await service.post(events, WAIT)).body.results)
  const order = async (id) => (await service.call(`/v1/orders/${encodeURIComponent(id)}`)).body
  const act = (id, action, init = {}) =>
    service.call(`/v1/parked/orders/${encodeURIComponent(id)}/${action}`, {
      method: 'POST',
      ...init,
      headers: { ...WAIT, ...init.headers },
    })

  test('an order takes its steps in version order, however they arrive', async () => {
    const id = `سفارش/${randomUUID()}?${'x'.repeat(400)}`
    expect(await send(orderEvent(id, 3, 'Fulfilled'), orderEvent(id, '2', 'Paid'))).toEqual([
      'parked:gap',
      'parked:gap',
    ])
    expect(await order(id)).toMatchObject({ status: 404, code: 'unknown-order' })
    expect((await service.call('/v1/parked?consumer=orders')).body).toMatchObject({
      items: [
        {
          consumer: 'orders',
          key: id,
          reason: 'gap',
          waiting: 2,
          since: expect.stringMatching(/^\d{4}-.*Z$/),
        },
      ],
      next: null,
    })
    await send(created(id))
    expect(await order(id)).toEqual({
      id,
      status: 'fulfilled',
      version: 3,
      stock: 'shipped',
      history: ['Created', 'Paid', 'Fulfilled'].map((type, index) => ({
        version: index + 1,
        type: `Order${type}`,
      })),
    })
  })

  test.each([
    [['Paid', 'Paid', 'Cancelled'], 'cancelled', [1, 2, 4]],
    [['Cancelled', 'Paid', 'Fulfilled'], 'cancelled', [1, 2]],
    [['Fulfilled', 'Cancelled', 'Created'], 'fulfilled', [1, 2]],
  ])(
    'after Created, %j ends %s: an impossible step is refused and uses up its version',
    async (types, status, applied) => {
      for (const together of [true, false]) {
        const id = randomUUID()
        const events = ['Created', ...types].map((type, index) =>
          type === 'Created' ? created(id, index + 1) : orderEvent(id, index + 1, type),
        )
        const results = []
        for (const batch of together ? [events] : events.map((event) => [event]))
          results.push(...(await send(...batch)))
        expect(results).toEqual(
          [1, 2, 3, 4].map((v) => (applied.includes(v) ? 'applied' : 'refused:invalid-transition')),
        )
        expect(await order(id)).toMatchObject({
          status,
          version: 4,
          history: applied.map((version) => ({ version })),
        })
      }
    },
  )

  test.each([
    [{ aggregateversion: undefined }, 'aggregateversion'],
    [{ data: { branch: 'A', lines: [] } }, 'data.lines'],
    [{ data: { branch: 'A', lines: [{ sku: 'S', quantity: 0 }] } }, 'data.lines.0.quantity'],
    [{ data: { branch: 'A', lines: [{ sku: 'S', quantity: 1 }], email: 'a@b\r\nBcc: c@d' } }, 'data.email'],
  ])('an order with %j is turned away', async (change, field) => {
    expect(await service.post({ ...created(randomUUID()), ...change })).toMatchObject({
      status: 400,
      body: { field },
    })
  })

  test('an operator decides over HTTP, with or without a body, and it is on record', async () => {
    const id = randomUUID()
    await send(created(id), orderEvent(id, 3, 'Paid'), orderEvent(id, 5, 'Cancelled'))
    // Or stock's answer could find the key in use by a decision, and wait its turn in a queue of its own.
    await service.engine.catchUp()
    expect(
      (await service.call(`/v1/parked/orders/${id}`)).body.streams[0].versions.map(({ state }) => state),
    ).toEqual(['applied', 'missing', 'waiting', 'missing', 'waiting'])
    expect(await act(id, 'accept-reset')).toMatchObject({ status: 409, body: { code: 'wrong-action' } })
    expect(await act(id, 'skip', { body: '{"notes":"typo"}' })).toMatchObject({ status: 400 })
    expect(await act(id, 'skip', { body: '{"note":"lost in the outage"}' })).toMatchObject({
      status: 200,
      body: { decisions: [{ detail: 'Skipped version 2.' }], parked: [{ missing: { from: 4, to: 4 } }] },
    })
    expect(
      (await act(id, 'discard', { headers: { 'content-type': 'application/json' } })).body.parked,
    ).toEqual([])
    expect(await order(id)).toMatchObject({ status: 'paid', version: 3 })
    expect(await act(id, 'skip')).toMatchObject({ status: 404, body: { code: 'not-parked' } })
    expect(await service.call(`/v1/parked/nobody/${id}`)).toMatchObject({
      status: 404,
      body: { code: 'unknown-consumer' },
    })

    const first = (await service.call(`/v1/decisions?key=${id}&limit=1`)).body
    const second = (await service.call(`/v1/decisions?key=${id}&after=${first.next}`)).body
    expect([...first.items, ...second.items]).toMatchObject([
      { action: 'discard', by: 'admin', note: null },
      { action: 'skip', note: 'lost in the outage' },
    ])
    expect((await service.call('/v1/discarded')).body.items).toMatchObject([{ key: id }])
  })

  test('an operator decides on the command line, for one key or many', async () => {
    const run = (...args) =>
      evenkeel(['parked', ...args, '--url', service.url], {
        env: { EVENKEEL_TOKEN: TOKEN, EVENKEEL_ALL: '1' },
      })
    const ids = ['one', 'two', 'three', 'four'].map((name) => `cli ${name}`)
    await send(...ids.flatMap((id) => [created(id), orderEvent(id, 3, 'Cancelled', { reason: '\u009b2J' })]))

    expect((await run()).stdout).toMatch(/orders +cli four +gap +1 +\S+ +waits for version 2\n/)
    const shown = (await run('show', 'orders', ids[0])).stdout
    expect(shown).toMatch(/applied +version 1\nmissing +version 2\nwaiting +version 3\n/)
    expect(shown).not.toContain('\u009b')
    expect((await run('skipp', 'orders', ids[0])).stderr).toContain('"skipp" is not expected')
    expect(await run('skip', 'orders')).toMatchObject({ code: 1, stderr: expect.stringContaining('--all') })
    expect((await run('skip', 'orders', ids[0], '--by', 'night shift')).stdout).toMatch(
      /^Skipped version 2\.\nThe key is /,
    )
    expect(await run('skip', 'orders', ids[1], 'none')).toMatchObject({
      code: 1,
      stdout: 'Decisions recorded: 1.\n',
      stderr: expect.stringContaining('"none"'),
    })
    expect(JSON.parse((await run('skip', 'orders', '--all', '--json')).stdout)).toEqual({
      decided: 2,
      untouched: [],
    })
    await caughtUp(service.engine)
    for (const id of ids) expect((await order(id)).status).toBe('cancelled')
    expect(JSON.parse((await run('--json')).stdout)).toEqual([])
    expect(JSON.parse((await run('decisions', '--key', ids[0], '--json')).stdout)).toMatchObject([
      { by: 'night shift' },
    ])
  })

  test('a product is its newest update, whole, whichever came last', async () => {
    const sku = newSku()
    const update = (minutes, data) => ({
      ...{ specversion: '1.0', source: '/catalogue', id: randomUUID(), type: 'ProductUpdated' },
      ...{ subject: sku.toLowerCase(), time: minutesAgo(minutes), data },
    })
    const product = async () => (await service.call(`/v1/products/${sku.toLowerCase()}`)).body
    expect(await product()).toMatchObject({ status: 404, code: 'unknown-product' })
    const results = await send(
      update(9, { name: 'Tea' }),
      update(5, { name: 'چای "سبز"', unit: 'kg', reorderLevel: '2.50' }),
      update(7, { name: 'Old tea' }),
    )
    expect(results).toEqual(['applied', 'applied', 'stale:superseded'])
    expect(await product()).toEqual({ sku, name: 'چای "سبز"', unit: 'kg', reorderLevel: '2.5' })
    await send(update(1, { name: 'NULL' }))
    expect(await product()).toEqual({ sku, name: 'NULL', unit: null, reorderLevel: null })
  })
})
