import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import pg from 'pg'
import { describe, expect, onTestFinished, test } from 'vitest'
import { freePort } from '../../scripts/free-port.js'
import { evenkeel, flags, serve } from '../support/processes.js'
import { movement, request, WAIT } from '../support/retail.js'
import {
  anyStore,
  describeIn,
  describePostgres,
  embeddedStore,
  postgresStore,
  scratchFile,
} from '../support/stores.js'

/** Sends from 8 connections until the server goes away, and calls `interrupt` in the thick of it. */
async function loadUntilGone(server, interrupt) {
  const [sent, acknowledged] = [[], []]
  const sender = async (_, lane) => {
    for (let round = 0; round < 2000; round++) {
      const events = Array.from({ length: 1 + lane * 5 }, (_, index) => movement(`SKU-${index}`, 1))
      sent.push(...events)
      const { status } = await server.post(events).catch(() => ({}))
      if (status !== 202) return
      if (acknowledged.length < 3000 && acknowledged.length + events.length >= 3000) interrupt()
      acknowledged.push(...events)
    }
  }
  await Promise.all(Array.from({ length: 8 }, sender))
  return { sent, acknowledged }
}

async function total(server) {
  await server.call('/v1/status', { headers: WAIT })
  return (await server.call('/v1/stock')).body.items.reduce((sum, { onHand }) => sum + Number(onHand), 0)
}

describeIn('embedded', 'A server under load', (newStore) => {
  test('loses no acknowledged event to kill -9, and sending everything again doubles none', async () => {
    const store = await newStore()
    const first = await serve(store)
    const { sent, acknowledged } = await loadUntilGone(first, () => first.kill())
    await first.exited

    const second = await serve(store)
    await second.call('/v1/status', { headers: WAIT })
    const stored = new Set()
    for (let index = 0; index < 36; index++) {
      const { items } = (await second.call(`/v1/movements?sku=SKU-${index}&limit=1000`)).body
      for (const { id } of items) stored.add(id)
    }
    expect(acknowledged.length).toBeGreaterThanOrEqual(3000)
    expect(acknowledged.filter(({ id }) => !stored.has(id))).toEqual([])

    await second.post(sent)
    expect(await total(second)).toBe(sent.length)
  })

  test('answers what it has taken when it is told to stop, and exits with 0', async () => {
    const store = await newStore()
    const first = await serve(store)
    const { acknowledged } = await loadUntilGone(first, () => first.kill('SIGTERM'))
    const { code, stderr } = await first.exited
    expect(code).toBe(0)
    expect(stderr.replace(/.*Made a topic.*\n/g, '')).toBe('')

    // With no server, the command applies what is still waiting before it answers.
    const levels = JSON.parse((await evenkeel(['stock', '--json', ...flags(store)])).stdout)
    expect(levels.reduce((sum, { onHand }) => sum + Number(onHand), 0)).toBe(acknowledged.length)
  })
})

describePostgres('Servers on one database', () => {
  test('sell the last 50 units once between them', async () => {
    const store = await postgresStore()
    const servers = await Promise.all([serve(store), serve(store)])
    await servers[0].post(request('LAST', 50), WAIT)
    const answers = await Promise.all(
      Array.from({ length: 400 }, (_, index) => servers[index % 2].post(request('LAST', -1), WAIT)),
    )
    expect(answers.filter(({ body }) => body.results[0].status === 'applied')).toHaveLength(50)
    expect(answers.filter(({ body }) => body.results[0].status === 'refused')).toHaveLength(350)
    expect(await total(servers[1])).toBe(0)
  })

  test('answer a long wait with queued when they stop, instead of hanging up on it', async () => {
    const store = await postgresStore()
    const server = await serve(store)
    const blocker = new pg.Client(store.database)
    await blocker.connect()
    onTestFinished(() => blocker.end())
    await blocker.query('begin; lock evenkeel.keys')

    const answer = server.post(request('HELD', 1), WAIT)
    await expect.poll(async () => (await server.call('/v1/status')).body.lag).toBe(1)
    server.kill('SIGTERM')
    expect(await answer).toMatchObject({ status: 202, body: { results: [{ status: 'queued' }] } })
    await blocker.query('commit')
    expect((await server.exited).code).toBe(0)
  })
})

describe('The admin token', () => {
  test('is made at first start, kept for its owner alone, and never printed', async () => {
    const store = await embeddedStore()
    const first = await serve(store, { env: {} })
    const path = join(store.data, 'admin-token')
    const token = readFileSync(path, 'utf8').trim()
    expect(statSync(path).mode & 0o777).toBe(0o600)
    const { stdout, stderr } = await first.kill('SIGINT')
    expect(stdout + stderr).not.toContain(token)

    const second = await serve(store, { env: {} })
    expect((await second.call('/v1/status')).status).toBe(401)
    expect((await second.call('/v1/status', { headers: { authorization: `Bearer ${token}` } })).status).toBe(
      200,
    )
  })
})

describe('A start that cannot work', () => {
  async function expectFailure(args, message, env = {}) {
    const { code, stderr } = await evenkeel(args, { env })
    expect(stderr).toMatch(message)
    expect(stderr).not.toMatch(/\n\s+at |hunter2/)
    expect(code).toBe(1)
  }

  test('names a port in use', async () => {
    const taken = createServer().listen(0, '127.0.0.1')
    await once(taken, 'listening')
    onTestFinished(() => taken.close())
    await expectFailure(
      ['serve', '--port', `${taken.address().port}`, ...flags(await anyStore())],
      /Port \d+ on 127.0.0.1 is in use/,
    )
  })

  test('names a directory in use, or one that is a file', async () => {
    const store = await embeddedStore()
    await serve(store)
    await expectFailure(
      ['serve', '--port', '0', ...flags(store)],
      /data directory .* is in use by another Evenkeel process/,
    )
    await expectFailure(['serve', '--data', scratchFile('')], /Cannot use .* as a data directory/)
  })

  test('names a database or a server that cannot be reached, without the password', async () => {
    const port = await freePort()
    await expectFailure(
      ['serve', '--database', `postgres://me:hunter2@127.0.0.1:${port}/shop`],
      /Cannot connect to the database at 127.0.0.1:\d+\/shop: .*ECONNREFUSED/,
    )
    await expectFailure(['migrate', '--database', 'me:hunter2@127.0.0.1'], /Expected postgres:\/\//)
    await expectFailure(
      ['status', '--url', `http://127.0.0.1:${port}`, '--token', 'hunter2'],
      /Cannot reach the server/,
    )
  })

  test('does not take an empty or a second setting as a reason to use another store', async () => {
    await expectFailure(['status', '--data', 'mistyped'], /There is no store in/)
    await expectFailure(['migrate', '--data', 'postgres://me:hunter2@127.0.0.1'], /--data takes a directory/)
    await expectFailure(['serve'], /EVENKEEL_DATABASE\) is empty/, { EVENKEEL_DATABASE: '' })
    await expectFailure(['serve', '--data', 'x', '--database', 'postgres://127.0.0.1'], /Choose one store/)
    await expectFailure(['serve', '--port', '0', ...flags(await anyStore())], /admin token must be/, {
      EVENKEEL_TOKEN: '',
    })
  })
})
