import { chmodSync, mkdtempSync, rmSync } from 'node:fs'
import { cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { query, startPostgres } from '../scripts/postgres.js'

const SETTINGS = { fsync: 'on', shared_buffers: '1GB', max_wal_size: '8GB' }

/** The command line's options. Each is a whole number or a pattern, as its default is. */
export function sizes<Options extends Record<string, number | RegExp>>(defaults: Options): Options {
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: 'string' as const }]))
  const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
    if (defaults[name] instanceof RegExp) return [name, new RegExp(String(text), 'i')]
    if (!/^[1-9]\d*$/.test(String(text))) throw new Error(`--${name} must be a whole number above 0.`)
    return [name, Number(text)]
  })
  return { ...defaults, ...Object.fromEntries(given) }
}

let scratch: string | undefined

/** A new folder, which goes when this process exits. */
export function scratchFolder(): string {
  if (!scratch) {
    const made = mkdtempSync(join(tmpdir(), 'evenkeel-bench-'))
    process.once('exit', () => rmSync(made, { recursive: true, force: true }))
    chmodSync(made, 0o711)
    scratch = made
  }
  return mkdtempSync(join(scratch, 'run-'))
}

/** Runs a benchmark on a PostgreSQL of its own, and first says what it runs on. */
export async function onPostgres(benchmark: (serverUrl: string) => Promise<void>): Promise<void> {
  process.once('SIGINT', () => process.exit(130))
  const postgres = await startPostgres(SETTINGS)
  try {
    const [server] = await query(postgres.url, 'show server_version')
    const settings = Object.entries(SETTINGS).map((setting) => setting.join('='))
    console.log(
      `${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, PostgreSQL ${server?.server_version}`,
    )
    console.log(`${settings.join(', ')}\n`)
    await benchmark(postgres.url)
  } finally {
    await postgres.remove()
  }
}

/** Or its vacuuming would run on the next measurement's time. */
export async function dropDatabase(serverUrl: string, url: string): Promise<void> {
  await query(serverUrl, `drop database ${new URL(url).pathname.slice(1)} with (force)`)
}

/** The milliseconds that it takes. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now()
  await work()
  return performance.now() - started
}

export function median(numbers: number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b)
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2
}

/** The figure that this share of them stay within. */
export function percentile(numbers: number[], share: number): number {
  return numbers.toSorted((a, b) => a - b)[Math.ceil(share * numbers.length) - 1] ?? 0
}

export function whole(number: number): string {
  return Math.round(number).toLocaleString('en')
}

export function spread(numbers: number[]): string {
  return `${whole(Math.min(...numbers))} to ${whole(Math.max(...numbers))}`
}
