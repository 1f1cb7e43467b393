import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { InvalidArgumentError } from 'commander'
import { createServer, type Server } from 'evenkeel/server'
import { type Chain, HOT_UNITS, makeChain } from '../../demo/chain.js'
import { play, type Verdict } from '../../demo/play.js'
import { retailApi, retailApp } from '../../retail/app.js'
import { announce, ensureToken, tokenPath } from '../data-files.js'
import { CommandError } from '../failure.js'
import { listen, parsePort } from '../listen.js'
import { EvenkeelCommand, jsonOption } from '../options.js'
import { number, print, printJson, table } from '../output.js'
import { demoProgress } from '../progress.js'
import { onSignal } from '../signals.js'
import { openStore, stderrLogger } from '../store.js'
import { consoleLink, shellWord } from '../welcome.js'

interface Options {
  branches: number
  seed: number
  serve?: boolean
  port: number
  json?: boolean
}

export const demoCommand = new EvenkeelCommand('demo')
  .description("run a made-up chain's day in a throwaway directory, and check the result")
  .option('--branches <count>', 'how many', wholeNumber(3, 9999), 1200)
  .option('--seed <number>', 'another one gives another day', wholeNumber(1, 2 ** 31 - 2), 2026)
  .option('--serve', 'keep serving afterwards, until Ctrl-C')
  .option('--port <port>', 'port for --serve; 0 takes a free one', parsePort, 8080)
  .addOption(jsonOption())
  .action(async (options: Options) => {
    const signal = onSignal()
    const data = mkdtempSync(join(tmpdir(), 'evenkeel-demo-'))
    try {
      await run(data, options, signal)
    } catch (error) {
      throw signal.aborted ? new CommandError('The demo was stopped.') : error
    } finally {
      rmSync(data, { recursive: true, force: true })
    }
  })

async function run(
  data: string,
  { branches, seed, serve, port, json }: Options,
  signal: AbortSignal,
): Promise<void> {
  console.error(`Opening ${number(branches)} branches, with a store in ${data}`)
  const chain = makeChain(branches, seed, Date.now())
  // The missing version is meant, and the report tells of it.
  const logger = stderrLogger('fatal')
  const engine = await openStore(retailApp, { data }, { logger })
  const progress = demoProgress()
  let server: Server | undefined
  try {
    const token = ensureToken(data)
    server = await createServer(engine, { tokens: [token], ...retailApi, logger: stderrLogger('warn') })
    const url = await listen(server, '127.0.0.1', serve ? port : 0)
    announce(data, { url, token })
    await engine.consume()

    const started = performance.now()
    const verdict = await play(chain, {
      url,
      token,
      spool: join(data, 'spool'),
      signal,
      onProgress: progress.update,
    })
    const seconds = Math.round(performance.now() - started) / 1000
    progress.clear()
    const { deliveries, repeats, delayed } = chain
    await (json
      ? printJson({ branches, sent: deliveries.length, repeats, delayed, seconds, ...verdict })
      : print(describe(chain, verdict, seconds)))
    if (verdict.mismatches.length > 0) throw new CommandError('The service and the tally differ.')
    if (!serve) return
    console.error(invitation(url, server.signInPath(), data, chain))
    if (!signal.aborted) await once(signal, 'abort')
  } finally {
    progress.clear()
    await server?.close()
    await engine.stop()
  }
}

function describe(chain: Chain, verdict: Verdict, seconds: number): string {
  const { branches, deliveries, repeats, delayed, offline, stuckOrder } = chain
  const { levels, orders, sold, spooled, mismatches } = verdict
  const rows = [
    [
      'Sent',
      `${number(deliveries.length)} events from ${number(branches.length)} branches, in ${seconds.toFixed(0)} s with the check`,
    ],
    ['Repeats', `${number(repeats)} events came twice`],
    ['Delays', `${number(delayed)} came after later ones`],
    ['Offline branch', `${offline} kept ${number(spooled)} on disk until the day was over`],
    ['Missing version', `order ${stuckOrder} never got its version 2`],
    ['Hot SKU', `${number(sold)} sold, of ${HOT_UNITS} in stock`],
  ]
  const outcome =
    mismatches.length === 0
      ? `All ${number(levels)} levels and ${number(orders)} orders match the independent tally, and only ${stuckOrder} is parked.`
      : `Mismatches: ${number(mismatches.length)}.\n${mismatches.slice(0, 20).join('\n')}`
  return `${table(rows, 2)}\n${outcome}\n`
}

function invitation(url: string, signIn: string, data: string, { offline, stuckOrder }: Chain): string {
  return `
Evenkeel is listening on ${url}, until Ctrl-C removes the store.

${consoleLink(url + signIn)}

In another terminal:

  export EVENKEEL_URL=${url} EVENKEEL_TOKEN=$(cat ${shellWord(tokenPath(data))})
  npx evenkeel status
  npx evenkeel stock --branch ${offline}
  npx evenkeel parked show orders ${stuckOrder}`
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${number(most)}.`)
  }
}
