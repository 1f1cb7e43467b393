// A throwaway PostgreSQL server on loopback, from the installed programs, for tests and benchmarks.

import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import pg from 'pg'
import { freePort } from './free-port.js'
import { Throwaway } from './throwaway.js'

export const INSTALL_POSTGRES =
  'install PostgreSQL 14 or later (apt-get install postgresql, or brew install postgresql), or set PG_BIN to the folder that holds initdb'

export interface Postgres {
  /** Of the database named postgres, as its superuser. */
  url: string
  /** `SIGINT` is a fast shutdown, and `SIGQUIT` is a crash. */
  stop(signal?: 'SIGINT' | 'SIGQUIT'): Promise<void>
  start(): Promise<void>
  running(): boolean
  remove(): Promise<void>
}

/** The folder of PostgreSQL's server programs. Debian and Red Hat keep it off the PATH. */
export function findPostgres(): string | undefined {
  const versioned = (parent: string, prefix: string): string[] =>
    (existsSync(parent) ? readdirSync(parent) : [])
      .filter((name) => name.startsWith(prefix))
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((name) => join(parent, name, 'bin'))
  const { PG_BIN, PATH = '' } = process.env
  const folders = PG_BIN
    ? [PG_BIN]
    : [...PATH.split(delimiter), ...versioned('/usr/lib/postgresql', ''), ...versioned('/usr', 'pgsql-')]
  return folders.find((folder) =>
    ['initdb', 'postgres'].every((program) => existsSync(join(folder, program))),
  )
}

/** Its files go in a new folder under `parent`. */
export async function startPostgres(
  settings: Record<string, string> = {},
  parent?: string,
): Promise<Postgres> {
  const programs = findPostgres()
  if (!programs) throw new Error(`PostgreSQL was not found: ${INSTALL_POSTGRES}.`)
  const server = new Throwaway('PostgreSQL', 'SIGQUIT', parent)
  const { home } = server
  const user = unprivilegedUser()
  if (user) chownSync(home, user.uid, user.gid)
  const options = { ...user, cwd: home, env: { PATH: process.env.PATH, LC_ALL: 'C' } }

  // Other users of this machine can reach the port, so it has a password.
  const password = randomBytes(16).toString('hex')
  writeFileSync(join(home, 'password'), password)
  const initArguments = [
    '-D',
    'data',
    '-U',
    'postgres',
    '-E',
    'UTF8',
    '-A',
    'scram-sha-256',
    '--pwfile',
    'password',
    '--no-sync',
  ]
  execFileSync(join(programs, 'initdb'), initArguments, { ...options, stdio: 'pipe' })

  const port = await freePort()
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`
  const flags = Object.entries({
    listen_addresses: '127.0.0.1',
    port,
    unix_socket_directories: '',
    ...settings,
  })
  const postgres: Postgres = {
    url,
    start: () =>
      server.start({
        program: join(programs, 'postgres'),
        args: ['-D', 'data', ...flags.flatMap(([name, value]) => ['-c', `${name}=${value}`])],
        options,
        isReady: () => query(url, 'select').catch(() => false),
        withinMs: 60_000,
      }),
    stop: (signal = 'SIGINT') => server.stop(signal),
    running: () => server.running,
    remove: () => server.remove(),
  }
  await postgres.start()
  return postgres
}

/** Makes an empty database on the server, and returns its URL. */
export async function createDatabase(serverUrl: string, clauses = ''): Promise<string> {
  const url = new URL(serverUrl)
  url.pathname = `/db_${randomBytes(6).toString('hex')}`
  await query(serverUrl, `create database ${url.pathname.slice(1)} ${clauses}`)
  return url.href
}

/** Runs one statement on a connection of its own. */
export async function query<Row extends pg.QueryResultRow>(
  url: string,
  text: string,
  values?: unknown[],
): Promise<Row[]> {
  const client = new pg.Client(url).on('error', () => {})
  try {
    await client.connect()
    return (await client.query<Row>(text, values)).rows
  } finally {
    await client.end()
  }
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}
