import { expect, test } from 'vitest'
import { openFeed } from '../support/feed.js'
import { importer, lines } from '../support/imports.js'
import { evenkeel, launch, serve, TOKEN } from '../support/processes.js'
import { expectCleanAudit, replay } from '../support/replays.js'
import { keysFor, newSku, stockEvent, stockService, WAIT } from '../support/retail.js'
import { anyStore, describeIn, gate, scratchFile } from '../support/stores.js'

const COUNT = lines('SKU,Qty,Time', 'TEA,40,2026-03-01 18:00', 'MUG,12,2026-03-01 18:00')
const SALES = lines(
  'SKU,Qty,Time',
  'TEA,1,2026-03-01 10:00',
  'TEA,2,2026-03-02 10:00',
  'TEA,2,2026-03-02 10:00',
  'BAG,3,2026-03-02 10:00',
)

describeIn('postgresql', 'An import that is undone', (newStore) => {
  const service = stockService(newStore)
  const { load, undo, levels } = importer(service)
  const records = async (branch) => (await service.call(`/v1/imports?branch=${branch}`)).body.items

  test('at the wrong branch leaves no trace in its levels, counts included, and replay agrees', async () => {
    const [wrong, right] = [newSku(), newSku()]
    await load(lines('SKU,Qty,Time', 'TEA,7,2026-02-01 09:00', 'JAM,5,2026-02-01 09:00'), {
      as: 'counts',
      branch: wrong,
    })
    await service.post(
      stockEvent('MovementRecorded', 'TEA', { branch: wrong, delta: -1 }, { time: '2026-02-15T09:00:00Z' }),
      WAIT,
    )
    const before = await levels(wrong)
    expect(before).toEqual({ TEA: '6', JAM: '5' })

    const mistakes = [
      await load(COUNT, { as: 'counts', branch: wrong, full: true }),
      await load(SALES, { branch: wrong }),
    ]
    expect(await levels(wrong)).toEqual({ TEA: '36', MUG: '12', BAG: '-3', JAM: '0' })
    for (const [index, mistake] of mistakes.entries())
      expect(await undo(mistake)).toMatchObject({ voided: 3 + index })
    await load(COUNT, { as: 'counts', branch: right, full: true })
    await load(SALES, { branch: right })

    expect(await levels(wrong)).toEqual(before)
    expect(await levels(right)).toEqual({ TEA: '36', MUG: '12', BAG: '-3' })
    expect(await records(wrong)).toMatchObject([
      { kind: 'sales', state: 'undone', rows: 4, imported: 4, file: 'file.csv' },
      { kind: 'counts', state: 'undone', rows: 2, imported: 3 },
      { state: 'imported' },
    ])
    expect(await replay(service.engine, 'after_undo')).toMatchObject({ differences: 0 })
    await expectCleanAudit(service.engine)
  })

  test('can be made again, as often as it is undone, and counts once each time', async () => {
    const branch = newSku()
    for (const _ of [1, 2, 3]) {
      const report = await load(SALES, { branch })
      expect(report).toMatchObject({ imported: 4 })
      expect(await load(SALES, { branch })).toMatchObject({ imported: 0, repeated: 4 })
      expect(await levels(branch)).toEqual({ TEA: '-5', BAG: '-3' })
      expect(await records(branch)).toMatchObject([{ state: 'imported', imported: 4 }])
      expect(await undo(report)).toMatchObject({ voided: 4 })
      expect(await undo(report)).toMatchObject({ voided: 0 })
      expect(await levels(branch)).toEqual({})
    }
  })
})

const service = stockService(anyStore)
const { load, undo, levels } = importer(service)

test('a corrected file stops until the first is undone, and then gives its own levels', async () => {
  const branch = newSku()
  const file = (quantity) =>
    lines('Receipt,SKU,Qty,Time', '1,TEA,1,2026-03-01 10:00', `2,TEA,${quantity},2026-03-01 11:00`)
  const first = await load(file(200), { branch })
  await expect(load(file(20), { branch })).rejects.toThrow(
    new RegExp(`Row 3 seems to replace.*-200 of TEA.*imports undo ${first.id}`),
  )
  await undo(first)
  expect(await load(file(20), { branch })).toMatchObject({ imported: 2 })
  expect(await levels(branch)).toEqual({ TEA: '-21' })
})

test('undoing a file that had grown takes only the rows that it brought', async () => {
  const branch = newSku()
  const rows = ['Receipt,SKU,Qty,Time', '1,TEA,1,2026-03-01 10:00', '1,TEA,10,2026-03-01 10:00']
  await load(lines(...rows.slice(0, 2)), { branch })
  await undo(await load(lines(...rows), { branch }))
  expect(await levels(branch)).toEqual({ TEA: '-1' })
})

test('a row that was voided by itself does not come back with its file', async () => {
  const branch = newSku()
  await load(SALES, { branch })
  const [{ source, id }] = (await service.call(`/v1/movements?sku=BAG&branch=${branch}`)).body.items
  await service.post(stockEvent('EntryVoided', 'BAG', { branch, source, id }), WAIT)
  expect(await load(SALES, { branch })).toMatchObject({ imported: 0 })
  expect(await levels(branch)).toEqual({ TEA: '-5' })
})

test('a feed is told that a level is back at 0, also when it sends every level', async () => {
  const branch = newSku()
  await undo(await load(lines('SKU,Qty,Time', 'TEA,1,2026-03-01 10:00'), { branch }))
  const feed = await openFeed(service, { query: `branch=${branch}`, after: '0' })
  await feed.shows({ [`TEA ${branch}`]: '0/0/0' })
})

test("a branch's key imports, lists and undoes its own files, and no others", async () => {
  const [own, other] = [newSku(), newSku()]
  const [{ token, post, call }] = await keysFor(service, own)
  const run = (...args) =>
    evenkeel([...args, '--json'], { env: { EVENKEEL_URL: service.url, EVENKEEL_TOKEN: token } })
  const sales = ['import', scratchFile(SALES), '--as', 'sales', '--zone', 'UTC', '--branch']
  const foreign = await load(SALES, { branch: other })

  const [{ id }] = JSON.parse((await run(...sales, own)).stdout)
  expect(await levels(own)).toEqual({ TEA: '-5', BAG: '-3' })
  expect(JSON.parse((await run('imports')).stdout)).toMatchObject([{ id, branch: own }])
  expect(await run(...sales, other)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('This key is for branch'),
  })
  expect(await run('imports', 'undo', foreign.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('There is no import'),
  })
  expect((await call(`/v1/imports/entries?id=${foreign.id}`)).body.items).toEqual([])
  for (const branch of [other, null]) {
    const step = {
      specversion: '1.0',
      source: `/branches/${own}`,
      id: '1',
      type: 'ImportUndone',
      subject: foreign.id,
      data: { branch },
    }
    expect((await post(step)).status).toBe(403)
  }
  const asked = { sku: 'TEA', branch: other }
  for (const [check, body] of [
    ['levels', { levels: [asked] }],
    ['overlap', { levels: [asked] }],
    ['overlap', { spans: [{ branch: other, from: '2026-03-01T00:00:00Z', to: '2026-04-01T00:00:00Z' }] }],
  ])
    expect(
      (
        await call(`/v1/imports/check-${check}`, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(body),
        })
      ).status,
    ).toBe(403)

  expect(JSON.parse((await run('imports', 'undo', id)).stdout)).toMatchObject([{ voided: 4 }])
  expect([await levels(own), await levels(other)]).toEqual([{}, { TEA: '-5', BAG: '-3' }])
})

test('an undo that is killed half way holds its file back, and is finished by running it again', {
  tags: 'slow',
}, async () => {
  const server = await serve(await anyStore())
  const { load, levels } = importer(server)
  const file = lines(
    'SKU,Qty,Time',
    ...Array.from({ length: 24_000 }, (_, index) => `S${index % 10},1,2026-03-01 10:00`),
  )
  const { id } = await load(file, { branch: 'A' })
  const options = { env: { EVENKEEL_URL: server.url, EVENKEEL_TOKEN: TOKEN } }
  const first = launch(['imports', 'undo', id], options)
  await expect.poll(async () => (await levels('A')).S0).not.toBe('-2400')
  await first.kill()

  await expect(load(file, { branch: 'A' })).rejects.toThrow(/partly undone.*imports undo/)
  expect((await evenkeel(['imports', 'undo', id], options)).stdout).toMatch(
    /^file.csv: [1-9][\d,]+ entries voided/,
  )
  expect(await levels('A')).toEqual({})
  expect((await evenkeel(['imports'], options)).stdout).toMatch(
    / undone +sales +A +file.csv +24,000 +24,000\n$/,
  )
})

test("a branch's key cannot keep the admin from undoing an import of several branches", async () => {
  const [own, other] = [newSku(), newSku()]
  const [{ post }] = await keysFor(service, own)
  const report = await load(
    lines('Branch,SKU,Qty,Time', ...[own, other].map((branch) => `${branch},TEA,1,2026-03-01 10:00`)),
  )
  const data = { branch: own, file: 'x', kind: 'products', rows: 0, fresh: 0, repeated: 0 }
  const start = {
    specversion: '1.0',
    source: `/branches/${own}`,
    id: '1',
    type: 'ImportStarted',
    subject: report.id,
    data,
  }
  expect((await post(start, WAIT)).status).toBe(200)
  expect(await undo(report)).toMatchObject({ voided: 2 })
})

test('undoing a wrong count leaves all of the right one, the rows that they agree on and its zeros too', async () => {
  const options = { as: 'counts', branch: newSku(), full: true, at: '2026-03-08 20:00' }
  await load(lines('SKU,Qty', 'TEA,50', 'EGG,30', 'OLD,3'), { ...options, at: '2026-03-01 20:00' })
  const wrong = await load(lines('SKU,Qty', 'TEA,7', 'EGG,12'), options)
  await load(lines('SKU,Qty', 'TEA,40', 'EGG,12'), options)
  await undo(wrong)
  expect(await levels(options.branch)).toEqual({ TEA: '40', EGG: '12', OLD: '0' })
})

test('an undo stops before it takes rows that a later file holds too', async () => {
  const branch = newSku()
  const rows = ['Receipt,SKU,Qty,Time', '1,TEA,1,2026-03-01 10:00', '2,TEA,10,2026-03-01 11:00']
  const first = await load(lines(...rows.slice(0, 2)), { branch })
  const grown = await load(lines(...rows), { branch })
  await expect(undo(first)).rejects.toThrow(new RegExp(`passed over rows.*${grown.id}.*--with-shared`))
  expect(await levels(branch)).toEqual({ TEA: '-11' })
  await undo(first, { withShared: true })
  await load(lines(...rows), { branch })
  expect(await levels(branch)).toEqual({ TEA: '-11' })
  await undo(grown)
  expect(await levels(branch)).toEqual({})
})

test('an import that is undone while it runs does not pass for whole, nor for undone', async () => {
  const branch = newSku()
  const file = lines('SKU,Qty,Time', ...Array(2010).fill('TEA,1,2026-03-01 10:00'))
  const lastRows = gate()
  const slow = importer(service, async (events) => events.length === 10 && lastRows.opened)
  const running = slow.load(file, { branch }).catch((error) => error)
  const records = async () => (await service.call(`/v1/imports?branch=${branch}`)).body.items
  await expect.poll(() => levels(branch)).toEqual({ TEA: '-2000' })
  const [record] = await records()
  expect(await undo(record)).toMatchObject({ voided: 2000 })
  lastRows.open()
  expect((await running).message).toMatch(/undone while it ran/)
  expect([await records(), await levels(branch)]).toMatchObject([[{ state: 'partial' }], { TEA: '-10' }])
  await expect(load(file, { branch })).rejects.toThrow(/partly undone/)
  await undo(record)
  expect(await levels(branch)).toEqual({})
  expect(await records()).toMatchObject([{ state: 'undone' }])
})

test('a file dated ahead says nothing of the clock of its branch', async () => {
  const branch = newSku()
  expect(await load(lines('SKU,Qty,Time', 'TEA,1,2126-03-01 10:00'), { branch })).toMatchObject({
    inFuture: 1,
  })
  expect((await service.call(`/v1/branches?branch=${branch}`)).body.items).toEqual([])
})
