import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { makeChain } from '#dist/demo/chain'
import { play } from '#dist/demo/play'
import { httpClient, launch, serve, TOKEN } from '../support/processes.js'
import { stockEvent, WAIT } from '../support/retail.js'
import { anyStore, scratchDirectory } from '../support/stores.js'

test('the demo matches its tally, keeps serving if asked, and leaves nothing behind', {
  tags: 'slow',
}, async () => {
  const temporary = scratchDirectory()
  const demo = launch(['demo', '--branches', '90', '--serve', '--port', '0'], { env: { TMPDIR: temporary } })
  await demo.printed(/100 sold, of 100 in stock\s+All \d+ levels and 15 orders match/)

  const read = (name) => readFileSync(join(temporary, readdirSync(temporary)[0], name), 'utf8').trim()
  const { call } = httpClient(JSON.parse(read('server.json')).url, read('admin-token'))
  const { consumers } = (await call('/v1/status')).body
  expect(consumers[0].repeats).toBeGreaterThan(0)
  expect(consumers[1].parked.gap).toBe(1)
  expect((await demo.kill('SIGINT')).code).toBe(0)
  expect(readdirSync(temporary)).toEqual([])
})

test("the demo's check notices one unit too many", async () => {
  const { url, post } = await serve(await anyStore())
  await post(stockEvent('AdjustmentRequested', 'SKU-061', { branch: 'B0001', delta: 1 }), WAIT)
  const stage = {
    url,
    token: TOKEN,
    spool: scratchDirectory(),
    signal: new AbortController().signal,
    onProgress() {},
  }
  const { mismatches } = await play(makeChain(6, 1, Date.now()), stage)
  expect(mismatches).toEqual([expect.stringMatching(/^SKU-061 at B0001: /)])
})
