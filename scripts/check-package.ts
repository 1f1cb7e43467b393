// Installs the package outside the checkout, from its archive and from a git URL, and uses every part of it there.
// The git URL gives the last commit, without any change since.

import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { launchChromium } from './chromium.js'
import { blocks } from './doc-blocks.js'

const { version, dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
const home = mkdtempSync(join(tmpdir(), 'evenkeel-package-'))
process.once('exit', () => rmSync(home, { recursive: true, force: true }))

// As in a new terminal: npm's own variables would put this checkout's programs on the path.
const PATH = process.env.PATH?.split(':')
  .filter((folder) => !folder.includes('node_modules'))
  .join(':')
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(EVENKEEL_|npm_(package|lifecycle))/.test(name)),
  ),
  PATH,
}

function run(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })
}

async function check(name: string, source: string): Promise<void> {
  const project = join(home, name)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{"type": "module", "private": true}')
  const beside = [
    `zod@${dependencies.zod}`,
    ...['typescript', '@types/node'].map((one) => `${one}@${devDependencies[one]}`),
  ]
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source, ...beside)
  assert.equal(run(project, 'npx', '--no', '--', 'evenkeel', '--version').trim(), version)

  writeFileSync(join(project, 'billing.js'), blocks('js')[0] as string)
  assert.match(run(project, 'node', 'billing.js'), /^\[ \{ account: 'acme', cents: 500 \} \]\n$/)
  const [app, test] = blocks('js', 'docs/testing.md') as [string, string]
  writeFileSync(join(project, 'wallets.js'), app)
  writeFileSync(join(project, 'wallets.test.js'), test)
  assert.match(run(project, 'node', '--test', '--test-reporter=tap', 'wallets.test.js'), /# pass [1-9]/)

  copyFileSync('test/package/types.ts', join(project, 'types.ts'))
  const strictly = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node']
  run(project, 'npx', '--no', '--', 'tsc', ...strictly, 'types.ts')

  await checkConsole(project)
  console.log(`From ${name}: the command, the console, the library, the tester and the types work.`)
}

async function checkConsole(project: string): Promise<void> {
  const command = join(project, 'node_modules/.bin/evenkeel')
  const server = spawn(command, ['serve', '--port', '0'], {
    cwd: project,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const exited = once(server, 'exit')
  const browser = await launchChromium()
  try {
    const [welcome] = await Promise.race([once(server.stdout, 'data'), exited])
    const link = /http\S+#sign-in=\S+/.exec(String(welcome))?.[0]
    assert(link, 'The server did not start.')
    run(project, command, 'import', 'node_modules/evenkeel/examples/opening-count.csv', '--as', 'counts')
    const page = await browser.newPage()
    await page.goto(link)
    await page.getByRole('link', { name: 'Levels' }).click()
    await page.getByText('MUG-BLUE').waitFor()
  } finally {
    await browser.close()
    server.kill()
    await exited
  }
}

const archive = run('.', 'npm', 'pack', '--silent', '--pack-destination', home)
  .trim()
  .split('\n')
  .at(-1) as string
await check('archive', join(home, archive))
await check('git', `git+${pathToFileURL('.')}`)
