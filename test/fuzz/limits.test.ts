// Each stated limit, tried on real processes with a capped heap. FUZZ_PEAKS=1 prints their peak memory.
// @module-tag slow

import { once } from 'node:events'
import { appendFileSync, readdirSync, truncateSync } from 'node:fs'
import { request } from 'node:http'
import { Readable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { lines, workbook } from '../support/imports.js'
import { range } from '../support/notes-app.mjs'
import { flags, launch, serve, TOKEN } from '../support/processes.js'
import { stockEvent, WAIT } from '../support/retail.js'
import { describePostgres, postgresStore, scratchDirectory, scratchFile } from '../support/stores.js'

const [KIB, MIB] = [2 ** 10, 2 ** 20]
const TIME = '2026-03-04T09:30:00Z'
const HEADER = 'SKU,Branch,Quantity,Time,Note'
const ROW = `TEA,A,1,${TIME},`

/** Buffers are outside the heap, so each process also says how much memory it ever had. */
function capped(heapMb, more = {}) {
  const report = "process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))"
  // The young generation is held to Node 20's, since that of Node 24 can grow larger than a small cap.
  const heap = `--max-old-space-size=${heapMb} --max-semi-space-size=16`
  const NODE_OPTIONS = `${heap} --import=data:text/javascript,${report}`
  return { env: { EVENKEEL_TOKEN: TOKEN, NODE_OPTIONS, ...more } }
}

function expectPeakUnder(megabytes, { stderr }) {
  const peak = Math.round(/^peak (\d+)/m.exec(stderr)?.[1] / 1024)
  if (process.env.FUZZ_PEAKS) console.log(`${peak} MB: ${expect.getState().currentTestName}`)
  expect(peak, stderr).toBeLessThan(megabytes)
}

/** Afterwards the server must have applied all that it took, and must end in good order. */
async function withServer({ heapMb, peakMb }, use) {
  const server = await serve(await postgresStore(), capped(heapMb))
  await use(server)
  await expect.poll(async () => (await server.call('/v1/status')).body).toMatchObject({ lag: 0, parked: 0 })
  const ended = await server.kill('SIGTERM')
  expect(ended.code).toBe(0)
  expectPeakUnder(peakMb, ended)
}

/** Sends until the answer comes, which `fetch` would lose if the server had hung up by then. */
async function pour(url, chunks, headers) {
  const sending = request(url, {
    method: 'POST',
    agent: false,
    headers: {
      authorization: `Bearer ${TOKEN}`,
      'content-type': 'application/json',
      connection: 'keep-alive',
      ...headers,
    },
  })
  Readable.from(chunks).pipe(sending)
  const [response] = await once(sending, 'response')
  const body = await json(response)
  sending.on('error', () => {}).destroy()
  return { status: response.statusCode, headers: response.headers, body }
}

function* forEver(text) {
  for (const chunk = Buffer.alloc(64 * KIB, text); ; ) yield chunk
}

const refusal = (status, limit) => ({ status, body: { detail: expect.stringContaining(limit) } })
const sale = (sku = 'TEA', data = {}) =>
  JSON.stringify(stockEvent('MovementRecorded', sku, { delta: 1, ...data }, { time: TIME }))
/** One letter beyond Latin-1 makes all of its text take twice the heap. */
const saleOfSize = (bytes) =>
  sale('TEA', { reason: 'ش'.padEnd(bytes - sale('TEA', { reason: '' }).length - 1, 'x') })
const requestOfSize = (bytes) => {
  const events = range(64).map(() => saleOfSize(256 * KIB - 2))
  return `[${events}${' '.repeat(bytes - Buffer.byteLength(`[${events}]`))}]`
}

describePostgres('A server', () => {
  test('takes an event and a request at each limit, and names the limit beyond it', () =>
    withServer({ heapMb: 96, peakMb: 400 }, async ({ post }) => {
      // The event and its data are the first two levels.
      const ofDepth = (levels) =>
        sale('TEA', { deep: 0 }).replace(
          '"deep":0',
          `"deep":${'['.repeat(levels - 2)}${']'.repeat(levels - 2)}`,
        )
      const many = (count) => `[${range(count).map((n) => sale(`S${n % 100}`))}]`
      const ofQuantity = (delta) => sale('TEA', { delta })
      for (const [status, limit, at, ...beyond] of [
        [413, '256 KiB', ...[256 * KIB, 256 * KIB + 1, 16 * MIB].map(saleOfSize)],
        [400, '64 levels', ...[64, 65, 130_000].map(ofDepth)],
        [400, '128 characters', ...[128, 129, 2000].map((length) => sale('x'.repeat(length)))],
        [
          400,
          '128 characters',
          ...[128, 129, 60_000].map((length) => sale('TEA', { branch: '😀'.repeat(length) })),
        ],
        [400, '10^12', ...['999999999999.999999', 1e12, '9'.repeat(250_000)].map(ofQuantity)],
        [413, '10,000', many(10_000), many(10_001), `[${'{},'.repeat(5_000_000)}{}]`],
      ]) {
        const { results = [], detail } = (await post(at, WAIT)).body
        expect([...new Set(results.map(({ status }) => status))], detail).toEqual(['applied'])
        for (const body of beyond)
          expect(await post(body)).toMatchObject(refusal(status, `limit of ${limit}`))
      }
    }))

  test('takes 16 MiB a request, turns away what it has no room for, and stops a body without end', () =>
    withServer({ heapMb: 320, peakMb: 900 }, async ({ url }) => {
      const largest = Buffer.from(requestOfSize(16 * MIB))
      const send = (chunks, length) =>
        pour(`${url}/v1/events`, chunks, length && { 'content-length': length })
      const answers = await Promise.all(range(60).map((n) => send([largest], n % 3 < 2 && largest.length)))
      expect(new Set(answers.map(({ status, headers }) => `${status} ${headers['retry-after']}`))).toEqual(
        new Set(['202 undefined', '429 1']),
      )
      for (const [chunks, length] of [[[largest, ' ']], [[], 16 * MIB + 1], [[], 2 ** 40], [forEver('[')]])
        expect(await send(chunks, length)).toMatchObject(refusal(413, 'limit of 16 MiB'))
    }))

  test("parses 16 MiB of the costliest JSON, in an import's question of millions of rows, and names the limit", () =>
    withServer({ heapMb: 448, peakMb: 900 }, async ({ url }) => {
      const question = `{"counts":false,"rows":[${'{},'.repeat(5_590_000)}{}]}`
      expect(await pour(`${url}/v1/imports/check-rows`, [question])).toMatchObject(
        refusal(400, 'limit of 10,000'),
      )
    }))

  test('refuses a small workbook that would grow past a limit, and holds the rows of a sound one outside its heap', () =>
    withServer({ heapMb: 96, peakMb: 600 }, async ({ call }) => {
      const upload = (body) =>
        call('/v1/imports/files?as=sales&name=a.xlsx&dryRun=true', { method: 'POST', body })
      const SHEET = 'xl/worksheets/sheet1.xml'
      const noted = [...ROW.split(',', 4), 'x'.repeat(32_000)]
      const parts = unzipSync(await workbook({ Sales: [HEADER.split(','), noted] }))
      const [start, row, end] = strFromU8(parts[SHEET]).split(/(<row r="2".*<\/row>)/)
      const withRows = (rows) => zipSync({ ...parts, [SHEET]: strToU8(start + rows.join('') + end) })
      const repeated = (count) =>
        withRows(range(count).map((n) => row.replace(/(r="[A-Z]?)2"/g, `$1${n + 2}"`)))

      // Each row has the same long note, which the file holds once.
      expect((await upload(repeated(4000))).body).toMatchObject({ imported: 4000 })
      expect(await upload(repeated(16_000))).toMatchObject(refusal(422, 'limit of 500 MB'))
      const farCell = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
      expect(await upload(withRows([row, farCell]))).toMatchObject(refusal(422, 'limit of 2 GB'))

      const swollen = Buffer.from(zipSync({ [SHEET]: new Uint8Array(8 * MIB) }))
      for (const [stated, limit] of [
        [500e6 + 1, 'limit of 500 MB'],
        [1000, 'is damaged'],
      ]) {
        swollen.writeUInt32LE(stated, swollen.lastIndexOf('PK\x01\x02') + 24)
        expect(await upload(swollen)).toMatchObject(refusal(422, limit))
      }
    }))

  test('that is killed during an upload leaves no file behind', async () => {
    const TMPDIR = scratchDirectory()
    const server = await serve(await postgresStore(), capped(128, { TMPDIR }))
    const body = lines(HEADER, ...range(10_000).map(() => ROW))
    const cut = server
      .call('/v1/imports/files?as=sales&name=a.csv', { method: 'POST', body })
      .catch(() => 'cut')
    await expect
      .poll(async () => (await server.call('/v1/imports')).body.items)
      .toMatchObject([{ state: 'importing' }])
    await server.kill()
    expect([await cut, readdirSync(TMPDIR)]).toEqual(['cut', []])
  })
})

describePostgres('A command', () => {
  async function importing(paths, { heapMb, peakMb }) {
    const args = ['import', ...paths, '--as', 'sales', '--dry-run', '--json', ...flags(await postgresStore())]
    const ended = await launch(args, capped(heapMb)).exited
    expectPeakUnder(peakMb, ended)
    return ended.code === 0 ? JSON.parse(ended.stdout).map(({ imported }) => imported) : ended.stderr
  }

  /** The rest is a hole, which takes no room on disk and reads as zeros. */
  function ofSize(start, bytes) {
    const path = scratchFile(start)
    truncateSync(path, bytes)
    return path
  }

  test('reads CSV that is larger than its heap, a row of 1 MiB and a workbook of 50 MB', async () => {
    const long = scratchFile(lines(HEADER, ROW.padEnd(MIB - 1, 'x')))
    const block = lines(...range(1000).map((n) => `S${n}${ROW}`.padEnd(4000, 'x')))
    for (const _ of range(25)) appendFileSync(long, block)

    const parts = unzipSync(await workbook({ Sales: [HEADER.split(','), `T${ROW}`.split(',')] }))
    const withPicture = (bytes) =>
      zipSync({ ...parts, 'xl/media/a.png': [new Uint8Array(bytes), { level: 0 }] })
    const largest = withPicture(50e6 - withPicture(0).length)
    expect(largest.length).toBe(50e6)
    expect(await importing([long, scratchFile(largest)], { heapMb: 96, peakMb: 300 })).toEqual([25_001, 1])
  })

  test.each([
    ['a workbook of a byte more', () => ofSize('PK\x03\x04', 50e6 + 1), 'limit of 50 MB'],
    ['a file that is one line of 100 GB', () => ofSize('SKU', 100e9), 'Row 1 .* limit of 1 MiB'],
    ['a quote that runs on for 100 GB', () => ofSize(`${HEADER}\n${ROW}"`, 100e9), 'Row 2 .* limit of 1 MiB'],
    [
      'a row of nothing but separators',
      () => scratchFile(`${HEADER}\n${','.repeat(30e6)}`),
      'Row 2 .* limit of 1 MiB',
    ],
  ])('refuses %s', async (_, file, message) => {
    // Up to the limit, a row of separators is a million cells.
    expect(await importing([file()], { heapMb: 96, peakMb: 300 })).toMatch(new RegExp(message))
  })

  test.each([
    ['a line without end', 'x'],
    ['an array without end', '[0,0,0,\n'],
  ])('that is sent %s names the limit', async (_, text) => {
    const sending = launch(['send', '-'], capped(64))
    Readable.from(forEver(text)).pipe(sending.child.stdin.on('error', () => {}))
    const ended = await sending.exited
    expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining('limit of 16 MiB') })
    expectPeakUnder(300, ended)
  })
})
