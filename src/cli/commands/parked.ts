import type { Command } from 'commander'
import {
  type Action,
  type Decision,
  type ParkedKey,
  quote,
  type SetAsideRecord,
  type Timeline,
} from 'evenkeel'
import { ACTIONS } from '../../engine/parking/actions.js'
import { PARKING_REASONS } from '../../engine/parking/queue.js'
import { SET_ASIDE_LISTS } from '../../server/routes/set-aside.js'
import { type Client, pathOf } from '../client.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { appCommand, asDefault, EvenkeelCommand, existingPlaceOf, Selector } from '../options.js'
import { asJson, asTable, type Columns, number, print, printJson, printPages } from '../output.js'
import { signatureOf, withSignature } from './deciding.js'
import { describeTimeline, parkedTables, whatNow } from './parked-text.js'

const reasonOption = () =>
  new Selector('--reason <reason>', 'only keys parked for this reason').choices(PARKING_REASONS)

/** A command that prints every page of a list. Its own options are the list's filters. */
function listing<Item>(command: Command, path: string, columns: Columns<Item>): Command {
  return command.action(({ json, consumer, reason, key }: Record<string, string | undefined>) =>
    withClient(existingPlaceOf(command), (client) =>
      printPages(client.pages<Item>(path, { consumer, reason, key }), json ? asJson : asTable(columns)),
    ),
  )
}

const list = listing<ParkedKey>(
  appCommand('list', 'list the parked keys')
    .addOption(new Selector('--consumer <name>', 'only those of this consumer'))
    .addOption(reasonOption()),
  'parked',
  parkedTables.keys,
)

const decisions = listing<Decision>(
  appCommand('decisions', 'list past decisions, newest first')
    .addOption(new Selector('--consumer <name>', 'only those of this consumer'))
    .addOption(new Selector('--key <key>', 'only those about this key')),
  'decisions',
  parkedTables.decisions,
)

const setAside = Object.entries(SET_ASIDE_LISTS).map(([name, { summary }]) =>
  listing<SetAsideRecord>(appCommand(name, `list the ${summary.toLowerCase()}`), name, parkedTables.setAside),
)

const show = appCommand('show', "show a key's versions applied, waiting and missing")
  .arguments('<consumer> <key>')
  .action(async (consumer: string, key: string, { json }: { json?: boolean }, command: Command) => {
    const { body } = await withClient(existingPlaceOf(command), (client) =>
      client.call<{ streams: Timeline[] }>(pathOf('parked', consumer, key)),
    )
    await (json ? printJson(body) : print(body.streams.map(describeTimeline).join('\n')))
  })

const WHAT_IT_DOES: Record<Action, string> = {
  retry: 'try a failed event again now',
  skip: 'go on without the missing versions',
  discard: 'drop the head event, which is kept for the record',
  'accept-reset': "take the waiting events as the key's new history",
}

type ActionOptions = Partial<
  Record<'reason' | 'stream' | 'note' | 'by' | 'id', string> & Record<'all' | 'json', boolean>
>

const actions = ACTIONS.map((action) =>
  withSignature(appCommand(action, WHAT_IT_DOES[action]))
    .arguments('<consumer> [keys...]')
    .addOption(new Selector('--all', 'every key that is parked for --reason'))
    .addOption(reasonOption())
    .addOption(new Selector('--stream <name>', 'only the queue in this stream'))
    .addOption(new Selector('--id <id>', 'for one key: only if its head event has this id'))
    .action(async (consumer: string, keys: string[], options: ActionOptions, command: Command) => {
      if (keys.length > 0 === Boolean(options.all))
        throw new CommandError('Name one or more keys, or give --all.')
      const single = keys.length === 1 && !options.reason
      if (options.id && !single) throw new CommandError('--id is for one key, without --reason.')
      await withClient(existingPlaceOf(command), (client) =>
        (single ? decideOne : decideMany)(client, action, consumer, keys, {
          ...options,
          ...signatureOf(options),
        }),
      )
    }),
)

async function decideOne(
  client: Client,
  action: Action,
  consumer: string,
  keys: string[],
  options: ActionOptions,
): Promise<void> {
  const { json, stream, note, by, id } = options
  const { body } = await client.call<{ decisions: Decision[]; parked: ParkedKey[] }>(
    pathOf('parked', consumer, ...keys, action),
    {
      json: { stream, note, by, id },
      once: 'evenkeel parked decisions',
    },
  )
  await (json ? printJson(body) : print(whatNow(body.decisions, body.parked)))
}

async function decideMany(
  client: Client,
  action: Action,
  consumer: string,
  keys: string[],
  options: ActionOptions,
): Promise<void> {
  const { json, stream, note, by, all, reason } = options
  const { body } = await client.call<{ decided: number; untouched: string[] }>(
    pathOf('parked', consumer, action),
    {
      json: { stream, note, by, reason, ...(all ? { all } : { keys }) },
      once: 'evenkeel parked decisions',
    },
  )
  await (json ? printJson(body) : print(`Decisions recorded: ${number(body.decided)}.\n`))
  if (body.untouched.length > 0) {
    const named = body.untouched.slice(0, 20).map(quote).join(', ')
    throw new CommandError(
      `These keys are not parked for a reason that ${action} is for, and were left alone: ${named}.`,
    )
  }
}

export const parkedCommand = new EvenkeelCommand('parked')
  .description('list parked keys, and decide about them')
  .addCommand(asDefault(list), { isDefault: true })
for (const command of [show, ...actions, decisions, ...setAside]) parkedCommand.addCommand(command)
