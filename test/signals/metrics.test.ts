import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createServer } from 'evenkeel/server'
import { describe, expect, onTestFinished, test } from 'vitest'
import { caughtUp, range, send, version, versionedApp } from '../support/notes-app.mjs'
import { ROOT } from '../support/processes.js'
import { lacks } from '../support/programs.js'
import { replay } from '../support/replays.js'
import {
  anyStore,
  describePostgres,
  describeStores,
  postgresStore,
  silent,
  start,
} from '../support/stores.js'

const charging = () =>
  versionedApp({}, ({ id }, { effect }) => effect('charge', id), {
    effects: {
      charge: {
        deliver: (_, { businessKey }) => businessKey === 'b-1' && Promise.reject(new Error('No')),
        retry: { attempts: 1 },
      },
    },
  })

async function served(engine) {
  const server = await createServer(engine, { tokens: ['t'], logger: silent })
  onTestFinished(() => server.close())
  const get = (url) => server.inject({ url, headers: { authorization: 'Bearer t' } })
  const text = async () => (await get('/metrics')).body
  const series = async () =>
    Object.fromEntries(
      [...(await text()).matchAll(/^evenkeel_(\S+) (\S+)$/gm)].map(([, name, value]) => [
        name.replace(/consumer="notes",?|"/g, ''),
        Number(value),
      ]),
    )
  return { server, get, text, series }
}

async function trouble(engine) {
  const time = new Date(Date.now() - 120_000).toISOString()
  const first = version(1, 'a', { time })
  await send(engine, first, first, version(3), version(1, 'b'), version(5, 'c'))
  await send(engine, version(2), { ...first, id: 'copy' }, { ...first, data: { n: 9 } }, version(7, 'c'))
  await replay(engine, 'check')
}

describeStores('The metrics', (newStore) => {
  test('count each outcome, the parked keys, both delays, the effects and what a replay blocked', async () => {
    const engine = await start(charging(), await newStore())
    const { series } = await served(engine)
    await trouble(engine)
    await expect.poll(series).toMatchObject({
      ready: 1,
      'events_total{outcome=applied}': 4,
      'events_total{outcome=duplicate}': 1,
      'events_total{outcome=stale}': 1,
      'events_total{outcome=conflict}': 1,
      'events_total{outcome=gap}': 3,
      'parked_keys{reason=gap}': 1,
      'parked_oldest_seconds{reason=gap}': expect.toSatisfy((seconds) => seconds > 0 && seconds < 120),
      'parked_oldest_seconds{reason=failed}': 0,
      'lag_events{}': 0,
      'occurred_to_ingested_seconds_bucket{le=60}': 0,
      'occurred_to_ingested_seconds_bucket{le=300}': 1,
      'occurred_to_ingested_seconds_count{}': 1,
      'ingested_to_processed_seconds_bucket{le=300}': 4,
      'effects{effect=charge,state=failed}': 1,
      'effects_delivered_total{effect=charge}': 3,
      'alerts{kind=conflict}': 1,
      'replays{state=ready}': 1,
      'replay_effects_blocked{}': 4,
    })

    const before = Object.keys(await series())
    await send(engine, ...range(50).flatMap((n) => [version(1, `key-${n}`), version(3, `key-${n}`)]))
    await replay(engine, 'another')
    expect(
      Object.keys(await series()).filter((name) => !before.includes(name) && !name.startsWith('alerts')),
    ).toEqual([])
  })
})

describePostgres('A process that runs no consumer', () => {
  test("shows the lag, then the workers' rates in its metrics and its charts", async () => {
    const store = await postgresStore()
    const engine = await start(versionedApp(), { ...store, consume: false })
    const { server, get, series } = await served(engine)
    await engine.publish(range(40, 1).map((v) => version(v)))
    expect(await series()).toMatchObject({ 'lag_events{}': 40, 'workers{}': 0 })

    await server.listen({ host: '127.0.0.1', port: 0 })
    const points = async () => (await get('/v1/status/trend?minutes=1')).json().points
    await expect.poll(async () => (await points()).at(-1).lag).toBe(40)
    await caughtUp(await start(versionedApp(), store))
    expect(await series()).toMatchObject({ 'lag_events{}': 0, 'events_total{outcome=applied}': 40 })
    await expect
      .poll(async () =>
        (await points()).some(({ applied, toProcessedP50 }) => applied > 0 && toProcessedP50 > 0),
      )
      .toBe(true)
  })
})

test('the metrics need a token, and still answer when the store cannot be read', async () => {
  const engine = await start(charging(), await anyStore())
  const { server, series } = await served(engine)
  const url = await server.listen({ host: '127.0.0.1', port: 0 })
  const [reader, branch] = await engine.accessKeys.create([null, 'A'])
  const statuses = []
  for (const token of ['wrong', branch.token, reader.token])
    statuses.push((await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).status)
  expect(statuses).toEqual([401, 403, 200])
  await engine.stop()
  const left = await series()
  expect(left).toMatchObject({
    ready: 0,
    'http_responses_total{status=401}': 1,
    'http_responses_total{status=200}': 1,
  })
  expect(left).not.toHaveProperty(['lag_events{}'])
})

describe.skipIf(lacks('promtool'))('promtool', () => {
  function promtool(args, input) {
    const { status, stdout, stderr } = spawnSync('promtool', args, { input, cwd: ROOT, encoding: 'utf8' })
    expect(status, stdout + stderr).toBe(0)
  }

  test('accepts the metrics, among which is each that a rule or the manual names', async () => {
    const engine = await start(charging(), await anyStore())
    const { text } = await served(engine)
    await trouble(engine)
    const scraped = await text()
    promtool(['check', 'metrics'], scraped)
    const named = ['monitoring/alerts.yml', 'docs/monitoring.md'].flatMap((path) =>
      readFileSync(ROOT + path, 'utf8').match(/evenkeel_\w+/g),
    )
    expect(named.filter((name) => !new RegExp(`^(# TYPE )?${name}[ {]`, 'm').test(scraped))).toEqual([])
  })

  test('accepts the rules, and sees each fire when it should', () => {
    promtool(['check', 'rules', 'monitoring/alerts.yml'])
    promtool(['test', 'rules', 'test/signals/alerts.test.yml'])
  })
})
