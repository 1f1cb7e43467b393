// The manual's commands, as they are written. Only addresses and the ids that stand for others are filled in.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { blocks } from '../../scripts/doc-blocks.js'
import { query } from '../../scripts/postgres.js'
import { httpClient, run, serve, TOKEN } from '../support/processes.js'
import { lacks } from '../support/programs.js'
import { httpReceiver, smtpReceiver } from '../support/receivers.js'
import { created, movement, orderEvent, WAIT } from '../support/retail.js'
import {
  describeKafka,
  describePostgres,
  embeddedStore,
  kafkaAddress,
  postgresStore,
} from '../support/stores.js'
import { codeOf, project, shell, shellFor } from './pages.js'

/** Starts a command that does not end by itself, which must be a script's last. */
function inBackground(script, cwd, env = {}) {
  return run('sh', ...shellFor(script.replace(/npx evenkeel (?!.*npx)/s, 'exec evenkeel '), cwd, env))
}

async function serving(script, cwd, env = {}) {
  const server = inBackground(script, cwd, { EVENKEEL_PORT: '0', EVENKEEL_TOKEN: TOKEN, ...env })
  const [, url] = await server.printed(/listening on (\S+),/)
  return { ...server, url, ...httpClient(url) }
}

/** With an empty database in this directory, which takes seconds to make. */
async function projectWith(directory) {
  const cwd = project()
  await embeddedStore(join(cwd, directory))
  return cwd
}

describe.skipIf(lacks('curl'))('The commands', () => {
  test('of the README, the tour and the runbook print what those show, also a second time', async () => {
    const cwd = project()
    const { url } = await serve({}, { cwd, env: {} })
    const run = (script) => shell(script.replaceAll('http://127.0.0.1:8080', url), cwd)
    const [, delivery] = codeOf('../README', 'sh')
    expect(await run(delivery + delivery)).toBe(/^# (.*)/m.exec(delivery)[1].repeat(2))

    const [stock, order, replay] = codeOf('start', 'sh')
    const [shown] = blocks('text', 'docs/start.md')
    expect(await run(stock)).toContain(shown)
    const again = await run(stock + order)
    expect(again).toContain(shown)
    expect(again).toMatch(/"parked".*A-17.*waits for version 1.*"applied".*"status":"paid"/s)
    expect(await run(replay)).toMatch(
      /blocked: 3 \(publish:stock 1, webhook 2\).*position \d+: 0\..*every check holds/s,
    )
    expect(await run(codeOf('replay', 'sh').slice(0, 4).join(''))).toMatch(
      /mend of stock is live.*original of stock is live/s,
    )
  })

  test('for the stock service and its operators work', { tags: 'slow' }, async () => {
    const [hooks, smtp] = [await httpReceiver(() => 410), await smtpReceiver(() => 550)]
    const cwd = project({
      'sales-1.csv': 'SKU,Quantity,Time\nTEA,2,2026-03-04 09:30\n',
      'codes.txt': 'HULL\nLEEDS\n',
      'sales.jsonl': JSON.stringify(
        movement('JAM', -1, undefined, { source: '/branches/YORK', data: { branch: 'YORK', delta: -1 } }),
      ),
    })
    const [start] = codeOf('stock', 'sh')
    const { data } = await embeddedStore()
    const server = await serving(
      start.replace('https://example.com/hooks', hooks.url).replace('smtp://mail.example.com', smtp.url),
      cwd,
      { EVENKEEL_DATA: data },
    )
    const run = (script) => shell(script, cwd, { EVENKEEL_URL: server.url, EVENKEEL_TOKEN: TOKEN })
    const idOf = async (list) => (await server.call(`/v1/${list}`)).body.items.at(-1)

    const [making, sending] = codeOf('branches', 'sh')
    const [create, revoke] = making.split(/^(?=.*revoke)/m)
    const token = /ek_[\w-]+/.exec(await run(create))[0]
    expect(await run(revoke.replace('ID...', (await idOf('keys')).id))).toContain('finance')
    const send = inBackground(
      sending.replace('https://stock.example.com', server.url).replace('ek_...', token),
      cwd,
    )
    await send.printed(/Sent: 1\..*Sent: 0\./s)

    const [importing, listing, exporting] = codeOf('import', 'sh')
    expect(await run(importing)).toMatch(/1 of 1 rows would be imported.*1 of 1 rows imported/s)
    expect(await run(listing.replace('ID...', (await idOf('imports')).id))).toContain('1 entries voided')
    await run(exporting)
    expect(readFileSync(join(cwd, 'levels.csv'), 'utf8')).toContain('JAM,YORK,-1')

    const order = created('A-17')
    await server.post(
      [{ ...order, data: { ...order.data, email: 'a@example.com' } }, orderEvent('A-17', 3, 'Cancelled')],
      WAIT,
    )
    expect(await run(codeOf('parked', 'sh')[0])).toMatch(
      /waits for version 2.*Skipped version 2.*lost in the outage/s,
    )

    const failed = async (name) => (await server.call(`/v1/effects?state=failed&name=${name}`)).body.items
    await expect.poll(() => failed('email')).toHaveLength(1)
    await expect.poll(async () => (await failed('webhook')).length).toBeGreaterThan(1)
    const numbers = (await failed('webhook')).slice(0, 2).map(({ number }) => number)
    expect(await run(codeOf('effects', 'sh')[0].replace('17 18', numbers.join(' ')))).toMatch(
      /retried: 2.*cancelled: 1/s,
    )
  })

  test('serve the example of an app', async () => {
    const server = await serving(codeOf('your-app', 'sh')[0], await projectWith('wallets-data'))
    expect((await server.call('/v1/balances')).body).toEqual([])
  })

  test('of the rollout take a consumer from observing to enforcing', { tags: 'slow' }, async () => {
    const printed = await shell(codeOf('rollout', 'sh').join(''), await projectWith('rollout-data'))
    expect(printed).toMatch(/parcels +gap +1.*parcels +repeat +1.*P1 +no row +status=stop 2\n[^P]*dropped/s)
    expect(printed).toMatch(
      /P2 +gap +1 .*waits for version 3.*applied +8\n.*repeated +1\n.*every check holds/s,
    )
  })
})

describePostgres('The commands with a database', () => {
  test('back up, restore and move a store', { tags: 'slow' }, async () => {
    const [cwd, { database }] = [await projectWith('evenkeel-data'), await postgresStore()]
    const script = `evenkeel import examples/opening-count.csv --as counts\n${codeOf('backup', 'sh').join('')}`
    expect(await shell(script, cwd, { DATABASE: database })).toMatch(
      /every check holds.*cancelled: 0\.\nEffects are released.*Effects are released.*TEA-250 +YORK +25 /s,
    )
    expect(await query(database, codeOf('stock', 'sql')[0])).toContainEqual({ sku: 'TEA-250', on_hand: '25' })
  })

  test('replay with new code, on a copy, and into a new consumer', { tags: 'slow' }, async () => {
    const [program] = codeOf('../README', 'js')
    const [{ database }, copy] = [await postgresStore(), await postgresStore()]
    const withReports =
      "const reports = defineConsumer({ ...billing, name: 'reports' })\nexport default defineApp({ consumers: [billing, reports] })"
    const cwd = project({
      'billing.js': program.replace("data: 'billing-data'", 'database: process.env.DATABASE'),
      'new/app.js': program.replace(/const engine.*/s, withReports),
    })
    const env = { DATABASE: database, COPY: copy.database, EVENKEEL_TOKEN: TOKEN }
    const [beside, onCopy, history] = codeOf('replay', 'sh').slice(4)
    const prepare =
      'node billing.js; evenkeel backup b.gz --database "$DATABASE"; evenkeel restore b.gz --database "$COPY"\n'
    expect(await shell(prepare + beside + history, cwd, env)).toMatch(
      /next of billing is ready.*first of reports is live/s,
    )

    const [start, replay] = onCopy.split('\n')
    const { url } = await serving(start.replace('8081', '0'), cwd, env)
    expect(await shell(replay.replace('http://127.0.0.1:8081', url), cwd, env)).toMatch(
      /trial of billing is ready.*Events: 1/s,
    )

    const [retire] = codeOf('production', 'sql')
    expect(
      await query(database, retire.replace('retired', 'reports').replace(';', ' returning 1')),
    ).toHaveLength(16)
  })
})

describeKafka('The commands on Kafka', () => {
  test.skipIf(lacks('kcat'))('send an event with kcat, which is applied', { tags: 'slow' }, async () => {
    const { database } = await postgresStore()
    const [cwd, env] = [project(), { EVENKEEL_DATABASE: database, EVENKEEL_KAFKA: kafkaAddress }]
    const [sending, accepting] = codeOf('kafka', 'sh')
    expect(await shell(`evenkeel migrate\n${sending}`, cwd, env)).toMatch(/TEA-250 +YORK +12 /)
    await expect(shell(accepting, cwd, env)).rejects.toThrow('Consumer stock waits at no loss.')
  })
})
