// Stores a sample of everything in today's format, for later releases to open: npx tsx test/formats/make.ts NUMBER
// Run it once for each released format. A fixture that exists is never made again.

import { execFileSync } from 'node:child_process'
import { createWriteStream, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { brotliCompressSync, constants } from 'node:zlib'
import { backUp, DeliveryError, startEngine } from 'evenkeel'
import { BranchClient } from 'evenkeel/client'
import { createServer } from 'evenkeel/server'
import { retailApi, retailApp } from '#dist/retail/app'

const folder = `test/formats/${Number(process.argv[2])}`
mkdirSync(folder)
const home = mkdtempSync(join(tmpdir(), 'evenkeel-format-'))
const data = join(home, 'data')
const event = (id, type, subject, fields, more = {}) => ({
  source: '/shop',
  id,
  type,
  subject,
  data: fields,
  ...more,
})
const stock = (id, type, fields, more = {}) =>
  event(id, `Stock${type}`, 'چای-۱۲', { branch: 'york', ...fields }, more)
const order = (subject, aggregateversion, type, fields = {}) =>
  event(`${subject}-${aggregateversion}`, `Order${type}`, subject, fields, { aggregateversion })
const lines = { branch: 'YORK', lines: [{ sku: 'TEA-250', quantity: 2 }], email: 'buyer@example.com' }
const at = (day) => ({ time: `2026-03-0${day}T09:30:00.123456+03:30` })

const events = [
  stock('count', 'Counted', { quantity: '40.5' }, at(2)),
  stock('absorbed', 'MovementRecorded', { delta: -7 }, at(1)),
  stock('mistake', 'MovementRecorded', { delta: 100 }, at(3)),
  stock('void', 'EntryVoided', { source: '/shop', id: 'mistake' }),
  stock('refused', 'AdjustmentRequested', { delta: -1000 }),
  stock('hold', 'ReservationRequested', { reservation: 'r', quantity: 3 }),
  stock('transfer', 'TransferRequested', { transfer: 't', from: 'YORK', to: 'LEEDS', quantity: 10 }),
  event('product', 'ProductUpdated', 'TEA-250', { name: 'Trà Ô Long', reorderLevel: 1 }, at(2)),
  event('older', 'ProductUpdated', 'TEA-250', { name: 'Tea' }, at(1)),
  order('paid', 1, 'Created', lines),
  order('paid', 2, 'Paid'),
  order('gap', 1, 'Created', lines),
  order('gap', 3, 'Fulfilled'),
  order('skipped', 1, 'Created', lines),
  order('skipped', 3, 'Cancelled'),
]

const down = () => Promise.reject(new DeliveryError('The receiver is down.', { final: true }))
const engine = await startEngine(retailApp, { data, effects: { webhook: down, email: down } })
const server = await createServer(engine, { tokens: ['token'], ...retailApi })
const call = async (url, more = {}) =>
  (await server.inject({ url: `/v1/${url}`, headers: { authorization: 'Bearer token' }, ...more })).json()

const file =
  'Branch,SKU,Quantity,Time\nYORK,TEA-250,20,2026-03-02T10:00:00Z\nYORK,TEA-250,20,2026-03-02T10:00:00Z\n'
await call('imports/files?name=receipts.csv&as=receipts', { method: 'POST', payload: file })
await engine.publish([...events, stock('count', 'Counted', { quantity: 1 }, at(2))], { waitMs: 10_000 })
await engine.parked.decide('skip', { consumer: 'orders', key: 'skipped', by: 'night shift', waitMs: 10_000 })
await engine.catchUp()
const wait = { waitMs: 10_000 }
const replay = await engine.replays.get(await engine.replays.start('stock', { into: 'second' }), wait)
await engine.replays.get(await engine.replays.decide('promote', { ...replay, by: 'night shift' }), wait)
const [{ token }] = await engine.accessKeys.create(['YORK'])

const answers = {}
const lists = 'stock movements reservations transfers orders imports parked decisions conflicts keys'.split(
  ' ',
)
for (const path of [
  ...lists,
  'stock/search?text=tra',
  'products/TEA-250',
  'orders/skipped',
  'effects?state=failed',
])
  answers[path] = await call(path)
const results = await engine.publish(events, wait)
await server.close()
await engine.stop()

const intake = await startEngine(retailApp, { data, consume: false })
await intake.publish([stock('unread', 'AdjustmentRequested', { delta: -0.5 })])
await intake.stop()
const till = new BranchClient({ url: 'http://127.0.0.1', token, branch: 'YORK', spool: join(home, 'spool') })
await till.record({ type: 'StockAdjustmentRequested', subject: 'SPOOLED', data: { delta: 4 } })

await backUp({ data }, createWriteStream(join(folder, 'backup.gz')))
const archive = execFileSync('tar', ['-c', '--owner=0', '--group=0', 'data', 'spool'], {
  cwd: home,
  maxBuffer: 2 ** 30,
})
const params = { [constants.BROTLI_PARAM_LGWIN]: 24, [constants.BROTLI_PARAM_QUALITY]: 10 }
writeFileSync(join(folder, 'files.tar.br'), brotliCompressSync(archive, { params }))
writeFileSync(
  join(folder, 'known.json'),
  `${JSON.stringify({ token, file, events, results, answers }, null, 2)}\n`,
)
rmSync(home, { recursive: true })
