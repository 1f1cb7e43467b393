import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { CloudEvent, HTTP } from 'cloudevents'
import { createServer } from 'evenkeel/server'
import { describe, expect, onTestFinished, test } from 'vitest'
import { httpClient, TOKEN } from '../support/processes.js'
import { count, minutesAgo, movement, newSku, request, stockService, WAIT } from '../support/retail.js'
import { anyStore, gate, silent } from '../support/stores.js'

const service = stockService(anyStore)

describe('POST /v1/events', () => {
  test('takes one event as the same in every mode, as the CloudEvents SDK writes them', async () => {
    const sku = newSku()
    const event = new CloudEvent(movement(sku, 3))
    const batch = {
      headers: { 'content-type': 'application/cloudevents-batch+json' },
      body: JSON.stringify([event]),
    }
    const plain = { headers: {}, body: JSON.stringify(event) }
    for (const { headers, body } of [HTTP.binary(event), HTTP.structured(event), batch, plain]) {
      expect(await service.post(body, { ...headers, ...WAIT })).toMatchObject({
        status: 200,
        body: { results: [{ source: event.source, id: event.id, status: 'applied' }] },
      })
    }
    expect(await service.onHand(sku)).toEqual({ A: '3' })
  })

  const binary = (more) => ({
    'ce-specversion': '1.0',
    'ce-source': '/t',
    'ce-id': newSku(),
    'ce-type': 'StockAdjustmentRequested',
    'ce-subject': 'X',
    ...more,
  })

  test('decodes binary headers as the binding says, and lets no body pose as an attribute', async () => {
    await service.post({ branch: 'A', delta: 1 }, binary({ 'ce-subject': '"caf%C3%A9 100%"', ...WAIT }))
    expect(await service.onHand('CAFÉ 100%')).toEqual({ A: '1' })
    expect(
      (await service.post({ branch: 'A', delta: 1 }, binary({ 'ce-id': '%C0%A0' }))).body.detail,
    ).toMatch(/ce-id is not percent-encoded UTF-8/)
    expect((await service.post('{"branch":"A","delta":1},"subject":"Y"', binary())).body.code).toBe(
      'malformed-json',
    )
  })

  test('answers 202 once durable, and the outcome route has the rest', async () => {
    const event = request(newSku(), -1)
    const outcome = () =>
      service.call(`/v1/events/outcome?${new URLSearchParams({ source: event.source, id: event.id })}`)
    expect((await outcome()).status).toBe(404)
    expect(await service.post(event)).toMatchObject({
      status: 202,
      body: { results: [{ status: 'queued' }] },
    })
    await service.call('/v1/status', { headers: WAIT })
    expect((await outcome()).body).toEqual({
      source: event.source,
      id: event.id,
      status: 'refused',
      reason: 'insufficient-stock',
    })
  })

  test('takes a file that starts with a byte-order mark, and an empty batch', async () => {
    expect((await service.post(`\uFEFF${JSON.stringify([request(newSku(), 1)], null, 2)}\r\n`)).status).toBe(
      202,
    )
    expect((await service.post([])).body).toEqual({ results: [] })
  })

  const nested = (levels) => JSON.parse(`${'['.repeat(levels)}${']'.repeat(levels)}`)
  const withData = (data) => ({ ...request('X', 1), data: { branch: 'A', delta: 1, ...data } })

  test.each([
    [
      'an unknown type',
      { ...request('X', 1), type: 'StockLost' },
      'type',
      /"StockLost" is unknown; expected one of Stock/,
    ],
    ['a type that every object inherits', { ...request('X', 1), type: 'constructor' }, 'type', /is unknown/],
    ['no subject', { ...request('X', 1), subject: undefined }, 'subject', /subject is required/],
    ['no branch', withData({ branch: undefined }), 'data.branch', /is required/],
    ['a numeric branch', withData({ branch: 12 }), 'data.branch', /leading zeros matter/],
    ['a seventh decimal place', request('X', 0.1234567), 'data.delta', /more than 6 decimal places/],
    ['a quantity of 10^12', request('X', 1e12), 'data.delta', /limit of 10\^12/],
    ['a long code', request('X'.repeat(129), 1), 'subject', /limit of 128/],
    ['a movement without a time', movement('X', 1, null), 'time', /required for StockMovementRecorded/],
    ['a time without an offset', movement('X', 1, '2026-03-01T10:00:00'), 'time', /with an offset/],
    ['a negative count', count('X', -1, minutesAgo(1)), 'data.quantity', /below zero/],
    ['a newer dataversion', request('X', 1, { dataversion: 2 }), 'dataversion', /2 is newer than 1/],
    ['65 levels', withData({ more: nested(63) }), 'data', /limit of 64 levels/],
  ])('names an event with %s, and stores none of the batch', async (_, invalid, field, detail) => {
    const valid = request(newSku(), 1)
    const { status, headers, body } = await service.post([valid, invalid])
    expect(status).toBe(400)
    expect(headers.get('content-type')).toMatch(/^application\/problem\+json/)
    expect(body).toMatchObject({ index: 1, id: invalid.id, field, detail: expect.stringMatching(detail) })
    expect(await service.engine.outcome(valid)).toBeUndefined()
  })

  test.each([
    ['broken JSON', '{"id": ', {}, 400, /malformed JSON/],
    ['no body', '', {}, 400, /malformed JSON/],
    ['bytes that are not UTF-8', Buffer.from([0x22, 0xff, 0x22]), {}, 400, /not UTF-8/],
    ['a null', '[null]', {}, 400, /must be a JSON object/],
    [
      'endless nesting',
      `{"specversion":"1.0","data":${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
      {},
      400,
      /source is required/,
    ],
    [
      'endless nesting in an event that is otherwise valid',
      JSON.stringify(withData({ more: 'N' })).replace('"N"', '['.repeat(100_000) + ']'.repeat(100_000)),
      {},
      400,
      /limit of 64 levels/,
    ],
    ['a form', 'a=b', { 'content-type': 'application/x-www-form-urlencoded' }, 415, /Send application\/json/],
    ['a compressed body', '{}', { 'content-encoding': 'gzip' }, 415, /gzip is not supported/],
    ['too large an event', withData({ reason: 'x'.repeat(256 * 1024) }), {}, 413, /256 KiB/],
    ['too many events', Array(10_001).fill({}), {}, 413, /10,000/],
  ])('refuses %s', async (_, body, headers, status, detail) => {
    expect(await service.post(body, headers)).toMatchObject({
      status,
      body: { status, detail: expect.stringMatching(detail) },
    })
  })

  test('takes what is just within the limits', async () => {
    const sku = newSku()
    const events = [
      { ...withData({ more: nested(62) }), subject: sku },
      ...Array.from({ length: 9999 }, () => request(sku, 1)),
    ]
    expect((await service.post(events, WAIT)).status).toBe(200)
    expect(await service.onHand(sku)).toEqual({ A: '10000' })
  })
})

describe('Under load', () => {
  /** Sends only the headers of an upload. */
  function announceUpload(headers) {
    const upload = httpRequest(`${service.url}/v1/events`, {
      method: 'POST',
      agent: false,
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', ...headers },
    }).on('error', () => {})
    upload.flushHeaders()
    return upload
  }

  test.each(['declared', 'chunked'])(
    'a %s body over 16 MiB is refused before it has all arrived',
    async (kind) => {
      const upload = announceUpload(kind === 'declared' ? { 'content-length': 2 ** 24 + 1 } : {})
      if (kind === 'chunked') upload.write(Buffer.alloc(2 ** 24 + 1, ' '))
      const [response] = await once(upload, 'response')
      expect(response.statusCode).toBe(413)
      upload.destroy()
    },
  )

  test('uploads that stall shut out other large ones but no small one, and their share comes back when they break off', async () => {
    const uploads = [1, 2, 3, 4].map(() => announceUpload({ 'content-length': 2 ** 24 - 8192 }))
    const [refusal] = await Promise.race(uploads.map((upload) => once(upload, 'response')))
    expect([refusal.statusCode, refusal.headers['retry-after']]).toEqual([429, '1'])
    expect((await service.post([])).status).toBe(202)
    expect((await service.call('/healthz')).status).toBe(200)
    for (const upload of uploads) upload.destroy()
    await expect.poll(async () => (await service.post(`[${' '.repeat(2 ** 24 - 2)}]`)).status).toBe(202)
  })
})

test('a request holds its share of the budget until it is dealt with, even if its sender has left', async () => {
  const [held, entered, left] = [gate(), [], []]
  const routes = (api) =>
    api.post('/slow', async (request) => {
      entered.push(request.raw.socket.once('close', () => left.push(true)))
      await held.opened
      return {}
    })
  const server = await createServer(service.engine, { tokens: [TOKEN], routes, logger: silent })
  const { call } = httpClient(await server.listen({ host: '127.0.0.1', port: 0 }))
  onTestFinished(() => server.close())

  const leave = new AbortController()
  const upload = { method: 'POST', body: 'x'.repeat(2 ** 24 - 8192), signal: leave.signal }
  const uploads = [1, 2, 3].map(() => call('/v1/slow', upload).catch(() => {}))
  await expect.poll(() => entered.length).toBe(3)
  leave.abort()
  await Promise.all(uploads)
  await expect.poll(() => left.length).toBe(3)
  const another = async () => (await call('/v1/slow', { method: 'POST', body: upload.body })).status
  expect(await another()).toBe(429)
  held.open()
  await expect.poll(another).toBe(200)
})

describe('Reading', () => {
  test('every route under /v1 and the metrics need the token, and health and OpenAPI do not', async () => {
    const anonymous = { headers: { authorization: '' } }
    const { paths } = (await service.call('/openapi.json', anonymous)).body
    expect(Object.keys(paths)).toEqual(
      expect.arrayContaining([
        '/v1/events',
        '/v1/events/outcome',
        '/v1/stock',
        '/v1/movements',
        '/v1/status',
        '/readyz',
      ]),
    )
    for (const [path, operations] of Object.entries(paths)) {
      for (const authorization of ['', 'Bearer wrong', TOKEN]) {
        const { status } = await service.call(path, {
          method: Object.keys(operations)[0].toUpperCase(),
          headers: { authorization },
        })
        const open = { '/healthz': 200, '/readyz': 200, '/sign-in': 400 }
        expect([path, status]).toEqual([path, open[path] ?? 401])
      }
    }
    expect((await service.call('/%761/status', anonymous)).status).toBe(401)
  })

  test("OpenAPI describes each event's data", async () => {
    const { paths } = (await service.call('/openapi.json')).body
    const { oneOf } = paths['/v1/events'].post.requestBody.content['application/cloudevents+json'].schema
    expect(oneOf.find(({ title }) => title === 'StockCounted')).toMatchObject({
      required: expect.arrayContaining(['time']),
      properties: { data: { required: ['branch', 'quantity'] } },
    })
  })

  test('levels page through in order, each once', async () => {
    const skus = ['A', 'A B', 'A,"B', 'AB', 'É']
    await service.post(
      skus.map((sku) => ({ ...request(sku, 1), data: { branch: 'PAGED', delta: 1 } })),
      WAIT,
    )
    const pages = []
    for (let after = ''; after !== null; ) {
      const { items, next } = (await service.call(`/v1/stock?sku=&branch=paged&asOf=&limit=2&after=${after}`))
        .body
      pages.push(items.map(({ sku }) => sku))
      after = next
    }
    expect(pages).toEqual([['A', 'A B'], ['A,"B', 'AB'], ['É']])
  })

  test('conflicts are listed with what was sent', async () => {
    const event = request(newSku(), 1)
    const other = JSON.stringify({ ...event, data: { branch: 'A', delta: 2 } }, null, 1)
    await service.post(event, WAIT)
    await service.post(other, WAIT)
    expect((await service.call('/v1/conflicts')).body).toMatchObject({
      items: [{ id: event.id, event: other }],
      next: null,
    })
  })

  test.each([
    ['/v1/stock?limit=1001', 400, /limit: .*1,000/],
    ['/v1/stock?asof=2026-01-01T00:00:00Z', 400, /asof/],
    ['/v1/stock?asOf=2026-01-01T10:00', 400, /asOf: .*not a time with an offset/],
    ['/v1/stock?asOf=2026-01-01', 400, /asOf: .*Name the zone/],
    ['/v1/stock?asOf=2026-02-30&zone=UTC', 400, /asOf: .*not a date/],
    ['/v1/daily-totals', 400, /zone: is required/],
    ['/v1/daily-totals?zone=Mars', 400, /zone: .*not a time zone/],
    ['/v1/variances?zone=UTC&from=2020-01-01&to=2021-01-01', 400, /limit of 366 days/],
    ['/v1/stock?after=nonsense', 400, /after: must be the next/],
    ['/v1/stock?sku=%00', 400, /sku: .*control character/],
    ['/v1/events/outcome?id=1', 400, /source: is required/],
    ['/v1/%zz', 400, /not a valid url/],
    ['/v1/nothing', 404, /no such GET route/],
  ])('%s is a problem with its cause', async (path, status, detail) => {
    expect((await service.call(path)).body).toMatchObject({ status, detail: expect.stringMatching(detail) })
  })
})
