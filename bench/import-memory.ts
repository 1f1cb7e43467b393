// The peak memory of `evenkeel import` for a file, and for one a tenth as long. Flat memory gives a ratio near 1.

import { execFile } from 'node:child_process'
import { createWriteStream } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { promisify } from 'node:util'
import { seeded } from '#dist/engine/seeded'
import { createDatabase, query } from '../scripts/postgres.js'
import { onPostgres, scratchFolder, sizes } from './figures.js'
import { BRANCHES } from './workloads.js'

const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))'

const { rows } = sizes({ rows: 1_000_000 })

function* lines(rows: number): Iterable<string> {
  const random = seeded(2026)
  const below = (limit: number) => Math.floor(random() * limit)
  yield 'Receipt,Branch,SKU,Quantity,Time\n'
  for (let row = 0; row < rows; row++) {
    const time = new Date(Date.UTC(2025, 0, 1) + below(365 * 86_400) * 1000).toISOString().slice(0, 19)
    yield `${row >> 2},B${below(BRANCHES)},SKU-${below(200)},1,${time}\n`
  }
}

async function peakMegabytes(serverUrl: string, file: string, rows: number): Promise<number> {
  await pipeline(lines(rows), createWriteStream(file))
  const url = await createDatabase(serverUrl)
  const command = [
    'dist/cli/main.js',
    'import',
    file,
    '--as',
    'sales',
    '--zone',
    'Europe/London',
    '--database',
    url,
  ]
  const started = performance.now()
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', REPORT_PEAK, ...command])
  const seconds = (performance.now() - started) / 1000

  const [total] = await query(url, 'select -sum(on_hand)::float8 as sold from evenkeel_stock.levels')
  if (total?.sold !== rows) throw new Error(`${rows} units were sold, and the levels show ${total?.sold}.`)
  const megabytes = Number(stdout.trim().split('\n').at(-1)) / 1024
  console.log(
    `${rows.toLocaleString('en').padStart(10)} rows  ${seconds.toFixed(0).padStart(4)} s  peak ${megabytes.toFixed(0)} MB`,
  )
  return megabytes
}

await onPostgres(async (serverUrl) => {
  const file = join(scratchFolder(), 'sales.csv')
  const tenth = await peakMegabytes(serverUrl, file, Math.ceil(rows / 10))
  const whole = await peakMegabytes(serverUrl, file, rows)
  console.log(`10 times the rows took ${(whole / tenth).toFixed(2)} times the memory`)
})
