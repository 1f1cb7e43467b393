import { setTimeout as sleep } from 'node:timers/promises'
import { type Command, InvalidArgumentError, Option } from 'commander'
import type { Difference, Replay, ReplayAction, ReplayOptions } from 'evenkeel'
import { EFFECT_POLICIES, REPLAY_ACTIONS } from '../../engine/replay/replay.js'
import { type Client, pathOf } from '../client.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { appCommand, EvenkeelCommand, existingPlaceOf, notEmpty, Selector } from '../options.js'
import { asJson, print, printJson, printPages } from '../output.js'
import { replayProgress } from '../progress.js'
import { type Signed, signatureOf, withSignature } from './deciding.js'
import { asDifferenceTable, asReplayTable, describeReplay } from './replay-text.js'

const POLL_SECONDS = 0.5
const SHOWN_DIFFERENCES = 10

type Options = Signed &
  Omit<ReplayOptions, 'keys' | 'rate'> & { key?: string[]; rate?: number | 'none'; json?: boolean }

/** Where no server is named or running, the replay runs here, on this command's code, and disturbs no process. */
function withReplays<T>(command: Command, use: (client: Client) => Promise<T>): Promise<T> {
  const place = existingPlaceOf(command)
  return withClient(place, use, { replayOnly: true, share: place.app !== undefined })
}

const rateOption = () =>
  new Option('--rate <per-second>', 'the most events a second, or none').argParser((text) => {
    if (text === 'none') return text
    if (/^\d+(\.\d+)?$/.test(text)) return Number(text)
    throw new InvalidArgumentError('Expected a number without separators, such as 5000, or none.')
  })

const rateOf = ({ rate }: Options) => (rate === 'none' ? null : rate)

/** Shows a replay's progress for as long as it runs, and then its report. Throws unless it got to its goal. */
async function follow(
  client: Client,
  started: Replay,
  show: (replay: Replay) => Promise<unknown>,
): Promise<void> {
  const { consumer, name } = started
  const progress = replayProgress()
  let replay = started
  try {
    while (replay.state === 'running') {
      progress.update(replay)
      const asked = sleep(100)
      replay = (await client.call<Replay>(pathOf('replays', consumer, name), { waitSeconds: POLL_SECONDS }))
        .body
      // A server that is shutting down answers at once.
      if (replay.state === 'running') await asked
    }
  } finally {
    progress.clear()
  }
  const compared = replay.state === 'ready' && replay.comparison?.at !== started.comparison?.at
  if (started.state === 'running' && (started.goal === 'promote' ? replay.state !== 'live' : !compared)) {
    const next = ['ready', 'cancelled'].includes(replay.state)
      ? ''
      : `\nTo go on: evenkeel replay resume ${consumer} ${name}`
    const fate =
      replay.state === 'failed' ? `has failed. ${replay.error}` : `was stopped, and is ${replay.state}.`
    throw new CommandError(`Replay ${name} ${fate}${next}`)
  }
  await show(replay)
}

async function report(client: Client, replay: Replay, { json }: Options): Promise<unknown> {
  if (json) return printJson(replay)
  const path = pathOf('replays', replay.consumer, replay.name, 'differences')
  const { body } = await client.call<{ items: Difference[] }>(path, {
    query: { limit: String(SHOWN_DIFFERENCES) },
  })
  return print(describeReplay(replay, body.items))
}

const start = appCommand(
  'start',
  "fill new tables from a consumer's journal, and compare them with the live ones",
)
  .argument('<consumer>')
  .addOption(new Option('--into <name>', 'a name for the replay'))
  .addOption(rateOption())
  .addOption(
    new Selector(
      '--effects <policy>',
      'unsent queues the effects whose business key never was (default: block)',
    ).choices(EFFECT_POLICIES),
  )
  .addOption(
    new Selector('--key <key>', 'only this key; give it again for more').argParser(
      (key, earlier: string[] = []) => [...earlier, notEmpty(key)],
    ),
  )
  .addOption(new Selector('--from <consumer>', 'give a new consumer the history of this one'))
  .hook('preAction', (command) => {
    if (command.opts().into !== undefined) return
    throw new CommandError(
      'Name the new replay with --into NAME. For anything else, put a subcommand first; "evenkeel replay --help" lists them.',
    )
  })
  .action((consumer: string, options: Options, command: Command) =>
    withReplays(command, async (client) => {
      const { into, effects, key: keys, from, json } = options
      const { body } = await client.call<Replay>(pathOf('replays', consumer), {
        json: { into, rate: rateOf(options), effects, keys, from },
      })
      await follow(client, body, (replay) => {
        const { events, effectsBlocked, differences } = replay
        return json ? printJson({ events, effectsBlocked, differences }) : report(client, replay, options)
      })
    }),
  )

const list = appCommand('list', 'list the replays').action(({ json }: Options, command: Command) =>
  withReplays(command, (client) =>
    printPages(client.pages<Replay>('replays', {}), json ? asJson : asReplayTable),
  ),
)

const show = appCommand('show', "show a replay's progress and report")
  .arguments('<consumer> <name>')
  .action((consumer: string, name: string, options: Options, command: Command) =>
    withReplays(command, async (client) => {
      await report(client, (await client.call<Replay>(pathOf('replays', consumer, name))).body, options)
    }),
  )

const differences = appCommand('differences', 'list the rows that differ from live')
  .arguments('<consumer> <name>')
  .action((consumer: string, name: string, { json }: Options, command: Command) =>
    withReplays(command, (client) =>
      printPages(
        client.pages<Difference>(pathOf('replays', consumer, name, 'differences'), {}),
        json ? asJson : asDifferenceTable,
      ),
    ),
  )

const WHAT_IT_DOES: Record<ReplayAction | 'rollback', string> = {
  pause: 'stop a replay where it is',
  resume: 'go on with one that is paused, interrupted or failed, or change the rate of one that runs',
  cancel: 'give up on a replay, or on its catch-up or promotion',
  'catch-up': 'apply what has come since, and compare again',
  promote: "catch up, and make the replay's tables the live ones",
  drop: "delete a replay's tables",
  rollback: 'catch up the tables that were live before, and make them live again',
}

const actions = [...REPLAY_ACTIONS, 'rollback' as const].map((action) => {
  const command = appCommand(action, WHAT_IT_DOES[action]).arguments(
    action === 'rollback' ? '<consumer>' : '<consumer> <name>',
  )
  const promotes = action === 'promote' || action === 'rollback'
  if (promotes) withSignature(command)
  if (promotes || action === 'resume' || action === 'catch-up') command.addOption(rateOption())
  return command.action(() =>
    withReplays(command, async (client) => {
      const options = command.opts<Options>()
      const { body } = await client.call<Replay>(pathOf('replays', ...command.args, action), {
        json: { rate: rateOf(options), ...(promotes && signatureOf(options)) },
        // A second rollback would undo the first.
        once: promotes ? 'evenkeel replay list' : undefined,
      })
      if (action !== 'drop') await follow(client, body, (replay) => report(client, replay, options))
      else await (options.json ? printJson(body) : print(`Replay ${body.name} and its tables are dropped.\n`))
    }),
  )
})

export const replayCommand = new EvenkeelCommand('replay')
  .description("rebuild a consumer's tables from its journal, with no effect sent, and promote them")
  .usage('<consumer> --into <name> [options] | <command>')
  .addHelpText(
    'after',
    '\nThe first form is short for start. "evenkeel replay start --help" lists its options.',
  )
  .addCommand(start, { isDefault: true })
for (const command of [list, show, differences, ...actions]) replayCommand.addCommand(command)
