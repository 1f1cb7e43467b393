import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { lines } from '../support/imports.js'
import { range } from '../support/notes-app.mjs'
import { evenkeel, flags, serve, TOKEN } from '../support/processes.js'
import { everyPage } from '../support/retail.js'
import { anyStore, scratchDirectory, scratchFile } from '../support/stores.js'

const sales = lines(
  'sku,branch,quantity,time',
  ...range(2500).map((n) => `S${n % 2},A,1,2026-03-02T10:00:00Z`),
)

async function uploading() {
  const [store, temporary] = [await anyStore(), scratchDirectory()]
  const server = await serve(store, { env: { EVENKEEL_TOKEN: TOKEN, TMPDIR: temporary } })
  const upload = (query, body) => server.call(`/v1/imports/files?${query}`, { method: 'POST', body })
  const levels = async () => (await everyPage(server, '/v1/stock')).map(({ onHand }) => onHand)
  return { server, store, temporary, upload, levels }
}

test('a file counts once, whether it is uploaded twice at once or also imported by the command, and can be undone', {
  tags: 'slow',
}, async () => {
  const { server, store, upload, levels } = await uploading()
  const both = await Promise.all([upload('as=sales&name=a.csv', sales), upload('as=sales&name=a.csv', sales)])
  const done = both.filter(({ status }) => status === 200).map(({ body }) => body)
  expect(done.reduce((sum, { imported }) => sum + imported, 0)).toBe(2500)
  const again = await evenkeel(['import', scratchFile(sales), '--as', 'sales', '--json', ...flags(store)])
  expect(JSON.parse(again.stdout)).toMatchObject([{ id: done[0].id, imported: 0, repeated: 2500 }])
  expect(await levels()).toEqual(['-1250', '-1250'])

  const undo = (id) =>
    server.call('/v1/imports/undo', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ id }),
    })
  expect((await undo(' ')).body.detail).toMatch(/There is no import/)
  expect((await evenkeel(['imports', 'undo', '', ...flags(store)])).stderr).toMatch(/There is no import/)
  expect((await undo(done[0].id)).body.undone).toMatchObject([{ file: 'a.csv', voided: 2500 }])
  expect(await levels()).toEqual([])
})

test('an upload that cannot be imported says why, stores nothing and leaves no file', async () => {
  const { temporary, upload, levels } = await uploading()
  for (const [query, body, status, detail] of [
    ['as=sales&name=a.csv', `${sales}S,A,many,2026-03-02T10:00:00Z\n`, 422, /^a.csv: .*2502/is],
    ['as=sales&name=a.csv', '', 422, /^a.csv: /],
    ['as=sales&name=a.csv&zone=Mars', sales, 422, /Mars/],
    ['as=sales&name=../a.csv', sales, 400, /without a folder/],
    ['as=sales&name=..', sales, 400, /without a folder/],
    ['as=sales&name=a.csv&dryrun=true', sales, 400, /dryrun/],
    ['as=sales&name=a.csv&dryRun', sales, 400, /dryRun: must be true or false/],
  ])
    expect(await upload(query, body)).toMatchObject({
      status,
      body: { detail: expect.stringMatching(detail) },
    })
  expect((await upload('as=sales&name=a.csv&dryRun=true', sales)).body).toMatchObject({
    dryRun: true,
    imported: 2500,
  })
  expect([await levels(), readdirSync(temporary)]).toEqual([[], []])
})

test('an upload that a shutdown cuts short says so, and the same upload finishes it', {
  tags: 'slow',
}, async () => {
  const { server, store, upload, levels } = await uploading()
  const many = lines(
    'sku,branch,quantity,time',
    ...range(20_000).map((n) => `S${n % 2},A,1,2026-03-02T10:00:00Z`),
  )
  const cut = upload('as=sales&name=a.csv', many)
  await expect.poll(levels).not.toEqual([])
  await server.kill('SIGTERM')
  expect((await cut).body).toMatchObject({ status: 503, code: 'shutting-down' })

  const again = await serve(store)
  await again.call('/v1/imports/files?as=sales&name=a.csv', { method: 'POST', body: many })
  expect((await everyPage(again, '/v1/stock')).map(({ onHand }) => onHand)).toEqual(['-10000', '-10000'])
})
