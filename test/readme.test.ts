import { execFile, spawnSync } from 'node:child_process'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { blocks } from '../scripts/doc-blocks.js'
import { query } from '../scripts/postgres.js'
import { createTopic, lacksKcat, produce } from './support/kafka.js'
import { node, ROOT, serve } from './support/processes.js'
import { keysFor } from './support/retail.js'
import {
  describeKafka,
  embeddedStore,
  kafkaAddress,
  kafkaStore,
  postgresStore,
  scratchDirectory,
} from './support/stores.js'

async function shell(script, { cwd, env }) {
  const local = script.replaceAll('npx evenkeel', `"${process.execPath}" "${ROOT}dist/cli/main.js"`)
  return (await promisify(execFile)('sh', ['-ec', local], { cwd, env: { PATH: process.env.PATH, ...env } }))
    .stdout
}

/** Saves a program where it can import the package. */
function saveProgram(source) {
  const cwd = scratchDirectory()
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(ROOT, join(cwd, 'node_modules/evenkeel'))
  symlinkSync(`${ROOT}node_modules/zod`, join(cwd, 'node_modules/zod'))
  writeFileSync(join(cwd, 'billing.mjs'), source)
  return join(cwd, 'billing.mjs')
}

const noCurl = spawnSync('curl', ['--version']).error && !process.env.TEST_REQUIRE_PROGRAMS
if (noCurl) console.warn("Skipping the README's commands. To run them, install curl.")

test.skipIf(noCurl)("the README's commands print what it shows, also a second time", async () => {
  const cwd = scratchDirectory()
  symlinkSync(`${ROOT}examples`, join(cwd, 'examples'))
  const { url } = await serve({}, { cwd, env: {} })
  const run = (script) => shell(script.replaceAll('http://127.0.0.1:8080', url), { cwd })
  const [, stock, order, replay] = blocks('sh')
  expect(await run(stock)).toContain(blocks('text')[0])
  const again = await run(stock + order)
  expect(again).toContain(blocks('text')[0])
  expect(again).toMatch(/"parked".*A-17.*waits for version 1.*"applied".*"status":"paid"/s)
  expect(await run(replay)).toMatch(
    /blocked: 3 \(publish:stock 1, webhook 2\).*position \d+: 0\..*every check holds/s,
  )
  const runbook = blocks('sh', 'docs/replay.md').slice(0, 4).join('')
  expect(await run(runbook)).toMatch(/mend of stock is live.*original of stock is live/s)
})

test("the README's consumer counts its payment once", async () => {
  const result = await node([saveProgram(blocks('js')[0])], { env: { FORCE_COLOR: '0' } }).exited
  expect(result).toEqual({ code: 0, stdout: "[ { account: 'acme', cents: '500' } ]\n", stderr: '' })
})

test("the client's example records, reserves and reads its level", async () => {
  const server = await serve(await embeddedStore())
  const [{ token }] = await keysFor(server, 'YORK')
  const env = { EVENKEEL_URL: server.url, EVENKEEL_TOKEN: token, FORCE_COLOR: '0' }
  expect(await node([saveProgram(blocks('js', 'docs/branches.md')[0])], { env }).exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/'applied'.*onHand: '12',\s+reserved: '2'/s),
  })
})

describeKafka('The page on Kafka', () => {
  test.skipIf(lacksKcat)('has a kcat command whose event is applied', async () => {
    const { database } = await postgresStore()
    const env = { EVENKEEL_DATABASE: database, EVENKEEL_KAFKA: kafkaAddress }
    await shell('npx evenkeel migrate', { env })
    expect(await shell(blocks('sh', 'docs/kafka.md')[0], { env })).toMatch(/TEA-250 +YORK +12 /)
  })

  test('has an app that reads a plain JSON topic once', async () => {
    const payment = JSON.stringify({ reference: 'r-1', account: 'acme', cents: 500 })
    await produce(await createTopic({ topic: 'bank.payments' }), [payment, payment])
    const store = await kafkaStore()
    const { call } = await serve({ ...store, app: saveProgram(blocks('js', 'docs/kafka.md')[0]) })
    await call('/v1/status', { headers: { prefer: 'wait=60' } })
    expect(await query(store.database, 'table evenkeel_billing.receipts')).toEqual([
      { account: 'acme', cents: '500' },
    ])
  })
})
