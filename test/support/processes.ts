import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { kafkaClasspath, SMALL_JVM } from '../../scripts/kafka.js'
import { QUICK_START } from './quick-start.js'
import { scratchDirectory } from './stores.js'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const CLI = `${ROOT}dist/cli/main.js`
export const TOKEN = 'test-token'

export function node(args, options) {
  return run(process.execPath, [...QUICK_START, ...args], options)
}

export async function javaClient(...args) {
  return run('java', [
    ...SMALL_JVM,
    '-cp',
    await kafkaClasspath(),
    `${ROOT}test/support/JavaClient.java`,
    ...args,
  ])
}

/** A real process, killed when the test ends. */
export function run(program, args, { env = {}, cwd = scratchDirectory() } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('EVENKEEL_'))
  const child = spawn(program, args, { cwd, env: { ...Object.fromEntries(inherited), ...env } })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }))
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal)
    return exited
  }
  onTestFinished(() => kill())

  async function printed(pattern) {
    while (!pattern.test(output.stdout)) {
      const ended = await Promise.race([once(child.stdout, 'data').then(() => false), exited])
      if (ended && !pattern.test(output.stdout))
        throw new Error(`Ended without printing ${pattern}:\n${output.stderr}`)
    }
    return pattern.exec(output.stdout)
  }

  /** Gives it all of its input, and waits for its end. */
  function feed(input = '') {
    child.stdin.end(input)
    return exited
  }
  return { child, exited, kill, printed, feed }
}

export function notesWorker(options) {
  return node([`${ROOT}test/support/notes-worker.mjs`, JSON.stringify(options)])
}

export function flags({ kafka, ...store }) {
  if (kafka) Object.assign(store, { kafka: kafka.brokers, 'kafka-prefix': kafka.prefix })
  return Object.entries(store).flatMap(([name, value]) => [`--${name}`, value])
}

export function launch(args, options) {
  return node([CLI, ...args], options)
}

export function evenkeel(args, options) {
  return launch(args, options).exited
}

export async function serve(store, { env = { EVENKEEL_TOKEN: TOKEN }, ...options } = {}) {
  const process = launch(['serve', '--port', '0', ...flags(store)], { env, ...options })
  const [, url] = await process.printed(/listening on (\S+),/)
  return { ...process, url, ...httpClient(url) }
}

export function httpClient(url, token = TOKEN) {
  async function call(path, { headers, ...init } = {}) {
    const response = await fetch(url + path, {
      ...init,
      headers: { authorization: `Bearer ${token}`, ...headers },
    })
    return { status: response.status, headers: response.headers, body: await response.json() }
  }
  const post = (body, headers = {}) =>
    call('/v1/events', {
      method: 'POST',
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...headers },
    })
  return { call, post }
}
