import { execFile, spawnSync } from 'node:child_process'
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { node, ROOT, serve } from './support/processes.js'
import { scratchDirectory } from './support/stores.js'

const blocks = (language) =>
  [...readFileSync(`${ROOT}README.md`, 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2])

const noCurl = spawnSync('curl', ['--version']).error && !process.env.TEST_REQUIRE_PROGRAMS
if (noCurl) console.warn("Skipping the README's commands. To run them, install curl.")

test.skipIf(noCurl)("the README's commands print what it shows, also a second time", async () => {
  const cwd = scratchDirectory()
  symlinkSync(`${ROOT}examples`, join(cwd, 'examples'))
  const { url } = await serve({}, { cwd, env: {} })
  const run = async (script) => {
    const local = script
      .replaceAll('npx evenkeel', `"${process.execPath}" "${ROOT}dist/cli/main.js"`)
      .replaceAll('http://127.0.0.1:8080', url)
    return (await promisify(execFile)('sh', ['-ec', local], { cwd, env: { PATH: process.env.PATH } })).stdout
  }
  const [, stock, order] = blocks('sh')
  expect(await run(stock)).toContain(blocks('text')[0])
  const again = await run(stock + order)
  expect(again).toContain(blocks('text')[0])
  expect(again).toMatch(/"parked".*A-17.*waits for version 1.*"applied".*"status":"paid"/s)
})

test("the README's consumer counts its payment once", async () => {
  const cwd = scratchDirectory()
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(ROOT, join(cwd, 'node_modules/evenkeel'))
  symlinkSync(`${ROOT}node_modules/zod`, join(cwd, 'node_modules/zod'))
  writeFileSync(join(cwd, 'billing.mjs'), blocks('js')[0])
  const result = await node(['billing.mjs'], { cwd, env: { FORCE_COLOR: '0' } }).exited
  expect(result).toEqual({ code: 0, stdout: "[ { account: 'acme', cents: '500' } ]\n", stderr: '' })
})
