import { once } from 'node:events'
import { appendFileSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { BranchClient } from 'evenkeel/client'
import { describe, expect, onTestFinished, test } from 'vitest'
import { freePort } from '../../scripts/free-port.js'
import { caughtUp, range } from '../support/notes-app.mjs'
import { launch, TOKEN } from '../support/processes.js'
import { keysFor, newSku, request, stockService } from '../support/retail.js'
import { anyStore, scratchDirectory, scratchFile } from '../support/stores.js'

const sale = (subject, delta = -1) => ({ type: 'StockMovementRecorded', subject, data: { delta } })
const lines = (events) =>
  events.map((event) => `${typeof event === 'string' ? event : JSON.stringify(event)}\n`).join('')

describe("A branch's side", () => {
  const service = stockService(anyStore)

  /** A link to the service. `fault` may answer in its place, and is given a function that passes the request on. */
  async function link(fault = (pass, _body, _response) => pass()) {
    const server = createServer(async (incoming, response) => {
      const body = await text(incoming)
      const pass = () => service.post(body, { authorization: incoming.headers.authorization })
      const answer = await fault(pass, body, response)
      if (answer) response.writeHead(answer.status).end(JSON.stringify(answer.body))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => {
      server.closeAllConnections()
      server.close()
    })
    return `http://127.0.0.1:${server.address().port}`
  }

  /** The ids that the handler was given for a SKU, in order. */
  async function applied(sku) {
    await caughtUp(service.engine)
    const batches = await service.engine.journal(service.engine.app.consumers[0], { key: sku, limit: 10_000 })
    return batches.flatMap(({ entries }) => entries.map(({ record }) => JSON.parse(record.value).id))
  }

  async function clientOf(url, more = {}) {
    const [{ token }] = await keysFor(service, 'a')
    const options = { url, token, branch: 'a', spool: scratchDirectory(), ...more }
    return { client: new BranchClient(options), options }
  }
  const send = (spool, url, ...args) =>
    launch(['send', '--spool', spool, '--url', url, ...args], { env: { EVENKEEL_TOKEN: TOKEN } })

  test('sends what was recorded offline later, in order and once, through lost answers and false ones', async () => {
    const sku = newSku()
    const { client, options } = await clientOf(`http://127.0.0.1:${await freePort()}`)
    const ids = (
      await Promise.all(range(25).map(() => client.record(...range(100).map(() => sale(sku)))))
    ).flat()
    await expect(client.flush()).rejects.toMatchObject({ code: 'unreachable' })

    const faults = [
      (_, __, response) => void response.end('<html>Welcome to the wifi</html>'),
      () => ({ status: 200, body: {} }),
      () => ({ status: 400, body: { error: 'plain HTTP to a TLS port' } }),
      (pass) => pass(),
      async (pass, _, response) => void (await pass().then(() => response.destroy())),
      () => ({ status: 503, body: {} }),
    ]
    const proxyLimit = (pass, body) => (body.length > 100_000 ? { status: 413, body: {} } : pass())
    const later = new BranchClient({
      ...options,
      url: await link((...given) => (faults.shift() ?? proxyLimit)(...given)),
    })
    for (const _ of range(5)) await expect(later.flush()).rejects.toThrow()
    expect(await later.flush()).toEqual({ sent: 1500, setAside: 0 })
    expect(await applied(sku)).toEqual(ids)
    expect(readdirSync(options.spool).sort()).toEqual(['send.lock', 'write.lock'])
  })

  test('sets aside an invalid, a forbidden and a torn event, and sends the rest', async () => {
    const sku = newSku()
    const { client, options } = await clientOf(service.url)
    const ids = await client.record(sale(sku), sale(sku, 'many'), sale(sku), {
      ...sale(sku),
      data: { branch: 'B', delta: 1 },
    })
    appendFileSync(join(options.spool, 'new.jsonl'), '{"specversion":"1.0","sou')
    ids.push(...(await client.record(sale(sku))))
    expect(await client.flush()).toEqual({ sent: 3, setAside: 3 })
    expect(await applied(sku)).toEqual([ids[0], ids[2], ids[4]])
    expect(readFileSync(join(options.spool, 'set-aside.jsonl'), 'utf8')).toMatch(
      /^.*"many".*\n.*"B".*\n.*"sou\n$/,
    )
    expect(readFileSync(join(options.spool, 'set-aside.log'), 'utf8')).toMatch(
      /data.delta.*\n.*data.branch.*\n.*not JSON/,
    )
  })

  test('keeps everything when its key is turned away', async () => {
    const sku = newSku()
    const { client, options } = await clientOf(service.url)
    const ids = await client.record(sale(sku))
    for (const token of ['ek_wrong', (await keysFor(service))[0].token])
      await expect(new BranchClient({ ...options, token }).keepSending()).rejects.toThrow(
        /not valid|only read/,
      )
    await client.flush()
    expect(await applied(sku)).toEqual(ids)
  })

  test('asks only after the spool has gone, and reads its levels and their changes through a cut', async () => {
    const [sku, branch] = [newSku(), 'Ä/1']
    const [{ token }] = await keysFor(service, branch)
    const { client } = await clientOf(service.url, { token, branch })
    await client.record(sale(sku, 5))
    const ask = (id, delta) =>
      client.ask({ id, type: 'StockAdjustmentRequested', subject: sku, data: { delta } })
    expect([await ask('1', -4), await ask('2', -4)]).toMatchObject([
      { status: 'applied' },
      { reason: 'insufficient-stock' },
    ])
    expect((await client.levels().next()).value).toMatchObject({ sku, onHand: '1' })

    const changes = client.changes()
    expect((await changes.next()).value.level.onHand).toBe('1')
    service.server.server.closeAllConnections()
    await service.engine.publish([{ ...request(sku, 0), data: { branch, delta: 2 } }], { waitMs: 60_000 })
    expect((await changes.next()).value.level.onHand).toBe('3')
    await changes.return()
  })

  test('counts an event once however the branch is spelt, and tells of what an ask sets aside', async () => {
    const sku = newSku()
    const { options } = await clientOf(service.url)
    const spelt = ['a', 'A', ' A '].map((branch) => new BranchClient({ ...options, branch }))
    for (const client of spelt)
      await client.record({ ...sale(sku, 5), id: sku, time: '2026-01-01T00:00:00Z' })
    await spelt[0].record(sale(sku, 'many'))
    const reasons = []
    const asked = { id: `${sku}?`, type: 'StockAdjustmentRequested', subject: sku, data: { delta: -1 } }
    await spelt[0].ask(asked, { onSetAside: (_, reason) => reasons.push(reason) })
    expect([await service.onHand(sku), reasons]).toEqual([
      { A: '4' },
      [expect.stringContaining('data.delta')],
    ])
  })

  test('gives up on a link that never answers, and on waiting for its sender, and keeps the spool', async () => {
    const sku = newSku()
    const { client, options } = await clientOf(service.url)
    const ids = await client.record(sale(sku))
    let requests = 0
    const stuck = send(options.spool, await link(() => void requests++), '--follow')
    await expect.poll(() => requests).toBe(1)
    const asked = { id: sku, type: 'StockAdjustmentRequested', subject: sku, data: { delta: 1 } }
    await expect(client.ask(asked, { waitSeconds: 0 })).rejects.toMatchObject({ code: 'unreachable' })
    expect((await stuck.kill('SIGINT')).code).toBe(0)
    await client.flush()
    expect(await applied(sku)).toEqual(ids)
  })

  test('evenkeel send --follow sends from an open pipe that begins with junk, and sets aside bad bytes as they are', async () => {
    const [sku, spool] = [newSku(), scratchDirectory()]
    const events = range(3).map((n) => ({ ...request(sku, 1), note: n === 1 ? 'café' : '' }))
    const piped = send(spool, service.url, '--follow', '-')
    piped.child.stdin.write(lines(['[INFO] till starting', 'ready', ...events]), 'latin1')
    await expect.poll(() => applied(sku)).toEqual([events[0].id, events[2].id])
    expect((await piped.kill('SIGINT')).stdout).toBe('Spooled: 5. Sent: 2. Set aside: 3.\n')
    expect(readFileSync(join(spool, 'set-aside.jsonl'), 'latin1')).toBe(
      lines(['[INFO] till starting', 'ready', events[1]]),
    )
  })

  test('evenkeel send --follow spools all its input though its key is turned away', async () => {
    const args = ['send', '--spool', scratchDirectory(), '--url', service.url, '--follow', '-']
    const refused = launch(args, { env: { EVENKEEL_TOKEN: 'ek_wrong' } })
    refused.child.stdin.write(lines([request('S', 1)]))
    await once(refused.child.stderr, 'data')
    expect(await refused.feed(lines([request('S', 1)]))).toMatchObject({
      code: 1,
      stdout: 'Spooled: 2. Sent: 0. Set aside: 0.\n',
    })
  })

  test('evenkeel send --wait names the events that got no outcome', async () => {
    const url = await link(() => ({ status: 202, body: { results: [{ id: 'x', status: 'queued' }] } }))
    const { stdout, stderr } = await send(scratchDirectory(), url, '-', '--wait', '--json').feed(
      lines([request('S', 1)]),
    )
    expect([JSON.parse(stdout).notApplied.length, stderr]).toEqual([1, expect.stringContaining('no outcome')])
  })

  test('evenkeel send keeps events through an outage and kill -9, while other processes write and send', async () => {
    const [sku, spool] = [newSku(), scratchDirectory()]
    const events = range(3500).map(() => request(sku, 1))
    const offline = await send(spool, `http://127.0.0.1:${await freePort()}`, '-').feed(
      lines(events.slice(0, 3000)),
    )
    expect(offline).toMatchObject({
      code: 1,
      stdout: 'Spooled: 3,000. Sent: 0. Set aside: 0.\n',
      stderr: expect.stringContaining(`waits in ${spool}`),
    })

    let requests = 0
    const killed = send(
      spool,
      await link(async (pass) => {
        const answer = await pass()
        return ++requests === 2 ? void (await killed.kill()) : answer
      }),
    )
    await killed.exited
    const following = send(spool, service.url, '--follow')
    expect((await send(spool, service.url, scratchFile(lines(events.slice(3000)))).exited).code).toBe(0)
    expect(await applied(sku)).toEqual(events.map(({ id }) => id))

    const [id] = await new BranchClient({ url: service.url, token: 't', branch: 'A', spool }).record(
      sale(sku),
    )
    await expect.poll(() => applied(sku)).toContain(id)
    expect((await following.kill('SIGTERM')).code).toBe(0)
  })

  const exact = (event) => JSON.stringify(event, null, 2).replaceAll('"N"', '999999999999.999999')
  test.each([
    [
      'lines with a byte-order mark, CRLF and blanks',
      (events) => `\uFEFF\r\n${events.map((event) => exact(event).replaceAll('\n', '')).join('\r\n\r\n')}`,
    ],
    ['an indented array', exact],
    ['an array on one line', (events) => exact(events).replaceAll('\n', '')],
  ])('evenkeel send reads %s, and keeps every digit', async (_, write) => {
    const sku = newSku()
    const file = scratchFile(
      write([request(sku, 'N'), request(sku, -1), request(sku, -9e11), request(sku, -9e11)]),
    )
    const { stdout } = await send(scratchDirectory(), service.url, file, '--wait', '--json').exited
    expect(JSON.parse(stdout)).toMatchObject({ sent: 4, notApplied: [{ reason: 'insufficient-stock' }] })
    expect(await service.onHand(sku)).toEqual({ A: '99999999998.999999' })
  })

  test.each([
    [lines(['{"broken', request('S', 1)]), { sent: 1, setAside: 1 }, /set aside, in/],
    [
      lines([request('S', 1), '[]', { ...request('S', 1), id: undefined }]),
      { sent: 1, setAside: 2 },
      /id is required/,
    ],
    [
      `[\n${JSON.stringify(request('S', 1))}\n${JSON.stringify(request('S', 1))}\n]`,
      { spooled: 0 },
      /neither JSON nor/,
    ],
    [Buffer.from(lines([request('S', 1)]), 'utf16le'), { spooled: 0 }, /not UTF-8/],
  ])('evenkeel send fails with the cause for bad input %#', async (content, report, message) => {
    const { code, stdout, stderr } = await send(
      scratchDirectory(),
      service.url,
      scratchFile(content),
      '--json',
    ).exited
    expect([code, JSON.parse(stdout), stderr]).toMatchObject([1, report, expect.stringMatching(message)])
  })
})
