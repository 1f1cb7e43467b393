import { relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { App } from 'evenkeel'
import { tokenPath } from './data-files.js'
import type { Place } from './options.js'

export const ROLES = ['all', 'http', 'worker'] as const

export type Role = (typeof ROLES)[number]

/** What `serve` prints once it listens. It names the token's file, and never the token or a database's URL. */
export function welcome(
  url: string,
  signIn: string,
  place: Place,
  { consumers }: App,
  role: Role | 'replay-only',
): string {
  const { data, database, kafka, token, app } = place
  const setToken = token
    ? '# with EVENKEEL_TOKEN set to your token'
    : `export EVENKEEL_TOKEN=$(cat ${shellWord(tokenPath(data))})`
  const names = consumers.map(({ name }) => name).join(', ')
  const duty = {
    all: `It runs the consumers of ${app}: ${names}.`,
    http: `It takes events, and leaves it to workers to run ${names}.`,
    'replay-only': `It only replays ${names}: it takes no events, runs no consumer and sends no effect.`,
    worker: `It runs ${names}, and takes no events.`,
  }
  const own = `${duty[role]} In another terminal:

  ${setToken}
  npx evenkeel status --url ${url}`
  return `Evenkeel is listening on ${url}, with its store ${database ? 'on PostgreSQL' : `in ${data}`}${kafka && role !== 'replay-only' ? ' and its log on Kafka' : ''}.

${consoleLink(url + signIn)}

${app || role !== 'all' ? own : stockCommands(url, setToken)}

${url}/openapi.json describes every route. Ctrl-C stops the server.
`
}

export function consoleLink(link: string): string {
  return `This link signs you in to the console, once and within 15 minutes. "evenkeel console" prints another.

  ${link}`
}

function stockCommands(url: string, setToken: string): string {
  const event = {
    specversion: '1.0',
    source: '/branches/LEEDS',
    id: 'delivery-1',
    type: 'StockAdjustmentRequested',
    subject: 'TEA-250',
    data: { branch: 'LEEDS', delta: 50 },
  }
  return `These add made-up stock. Try them in another terminal:

  ${setToken}
  curl -sS -w '\\n' ${url}/v1/events -H "Authorization: Bearer $EVENKEEL_TOKEN" \\
    -H 'Content-Type: application/json' -H 'Prefer: wait=5' \\
    -d '${JSON.stringify(event)}'
  npx evenkeel import ${sample('opening-count.csv')} --as counts --url ${url}
  npx evenkeel import ${sample('till-sales.csv')} --as sales --url ${url}
  npx evenkeel stock --url ${url}`
}

function sample(name: string): string {
  return shellWord(relative('.', fileURLToPath(new URL(`../../examples/${name}`, import.meta.url))))
}

export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}
