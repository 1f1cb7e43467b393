import { execFile } from 'node:child_process'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { blocks } from '../../scripts/doc-blocks.js'
import { ROOT } from '../support/processes.js'
import { QUICK_START } from '../support/quick-start.js'
import { scratchDirectory } from '../support/stores.js'

/** How many blocks of each language the tests run, by page. One that is added to a page must be added here, and run. */
export const RUN = {
  '../README': { sh: 2, js: 1 },
  backup: { sh: 3 },
  branches: { sh: 2, js: 1 },
  effects: { sh: 1, js: 3 },
  import: { sh: 3 },
  kafka: { sh: 2, js: 1 },
  library: { sql: 1 },
  ordering: { js: 3 },
  parked: { sh: 1 },
  production: { sql: 1 },
  replay: { sh: 7, js: 2 },
  rollout: { sh: 5 },
  start: { sh: 3 },
  stock: { sh: 1, sql: 1 },
  testing: { js: 2 },
  'your-app': { sh: 1, js: 2 },
}

export function codeOf(page, language) {
  const found = blocks(language, `docs/${page}.md`)
  expect(found).toHaveLength(RUN[page][language])
  return found
}

/** A folder in which the package is installed, and that has the examples. */
export function project(files = {}) {
  const cwd = scratchDirectory()
  mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true })
  symlinkSync(ROOT, join(cwd, 'node_modules/evenkeel'))
  symlinkSync(`${ROOT}node_modules/zod`, join(cwd, 'node_modules/zod'))
  symlinkSync(`${ROOT}examples`, join(cwd, 'examples'))
  const command = `#!/bin/sh\nexec "${process.execPath}" ${QUICK_START.join(' ')} "${ROOT}dist/cli/main.js" "$@"\n`
  writeFileSync(join(cwd, 'node_modules/.bin/evenkeel'), command, { mode: 0o755 })
  for (const [name, text] of Object.entries({ 'package.json': '{"type": "module"}', ...files })) {
    mkdirSync(join(cwd, name, '..'), { recursive: true })
    writeFileSync(join(cwd, name), text)
  }
  return cwd
}

/** The arguments and options with which `sh` runs a page's commands in such a folder, and stops at the first that fails. */
export function shellFor(script, cwd, env = {}) {
  // An address that a page makes up must have been replaced.
  expect(script).not.toMatch(/:\/\/(?!127\.0\.0\.1:)/)
  const PATH = `${cwd}/node_modules/.bin:${process.env.PATH}`
  return [['-ec', script.replaceAll('npx evenkeel', 'evenkeel')], { cwd, env: { PATH, ...env } }]
}

export async function shell(script, cwd, env = {}) {
  return (await promisify(execFile)('sh', ...shellFor(script, cwd, env))).stdout
}
