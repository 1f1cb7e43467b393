import { type Command, InvalidArgumentError } from 'commander'
import { type QueuedEffect, quote } from 'evenkeel'
import { EFFECT_STATES } from '../../engine/effects/listing.js'
import type { Client } from '../client.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { appCommand, asDefault, EvenkeelCommand, existingPlaceOf, notEmpty, Selector } from '../options.js'
import { asJson, asTable, number, print, printJson, printPages, second, short } from '../output.js'
import { type Signed, signatureOf, withSignature } from './deciding.js'

type Options = Signed & Partial<Record<'name' | 'state' | 'key', string> & Record<'all' | 'json', boolean>>

/** The outbox is in the store, so these commands need no broker. */
function withOutbox<T>(command: Command, use: (client: Client) => Promise<T>): Promise<T> {
  return withClient(existingPlaceOf(command), use, { replayOnly: true })
}

function withFilters(command: Command): Command {
  return command
    .addOption(new Selector('--name <name>', 'only effects of this name').argParser(notEmpty))
    .addOption(new Selector('--state <state>', 'only those in this state').choices(EFFECT_STATES))
    .addOption(new Selector('--key <key>', 'only those of this event key').argParser(notEmpty))
}

const asEffectTable = asTable<QueuedEffect>({
  none: 'No effect is waiting.',
  header: ['NUMBER', 'EFFECT', 'BUSINESS KEY', 'STATE', 'TRIES', 'SINCE', 'LAST ERROR'],
  cells: ({ number, name, businessKey, state, attempts, since, error }) =>
    [String(number), name, businessKey, state, String(attempts), second(since), error ?? ''].map(short),
})

const list = withFilters(appCommand('list', 'list the effects that have not been delivered')).action(
  ({ json, name, state, key }: Options, command: Command) =>
    withOutbox(command, (client) =>
      printPages(client.pages<QueuedEffect>('effects', { name, state, key }), json ? asJson : asEffectTable),
    ),
)

const ACTIONS = {
  retry: {
    does: 'try failed effects, and those that wait out a pause, again now',
    done: 'retried',
    isFor: 'that has failed',
  },
  cancel: {
    does: 'give up on effects for good, and let the later ones of their keys go',
    done: 'cancelled',
    isFor: 'that is waiting and not being sent',
  },
}

const actions = Object.entries(ACTIONS).map(([action, { does, done, isFor }]) => {
  const command = withFilters(appCommand(action, does))
    .argument('[numbers...]', 'from the list', (text, earlier: number[] = []) => [
      ...earlier,
      parseNumber(text),
    ])
    .addOption(new Selector('--all', 'every effect that the other options let through'))
  return (action === 'cancel' ? withSignature(command) : command).action(
    async (given: number[], options: Options) => {
      const { json, all, name, state, key } = options
      const numbers = [...new Set(given)]
      if (numbers.length > 0 === Boolean(all))
        throw new CommandError('Give the numbers of one or more effects, or --all.')
      const { body } = await withOutbox(command, (client) =>
        client.call<Record<string, number>>(`effects/${action}`, {
          json: {
            name,
            state,
            key,
            ...(all ? { all } : { numbers }),
            ...(action === 'cancel' && signatureOf(options)),
          },
        }),
      )
      const count = body[done] ?? 0
      await (json ? printJson(body) : print(`Effects ${done}: ${number(count)}.\n`))
      if (count < numbers.length)
        throw new CommandError(
          `The other ${number(numbers.length - count)} did not name an effect ${isFor}. "evenkeel effects" lists them.`,
        )
    },
  )
})

function parseNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Expected the number of an effect, from "evenkeel effects".')
}

const HOLDING = {
  hold: {
    does: 'let no effect leave the store',
    now: 'Effects are held.',
    already: 'Effects were held already.',
  },
  release: {
    does: 'let held effects go, as after a restore',
    now: 'Effects are released.',
    already: 'Effects were not held.',
  },
}

const holding = Object.entries(HOLDING).map(([action, { does, now, already }]) =>
  withSignature(appCommand(action, does)).action(async (options: Options, command: Command) => {
    const { body } = await withOutbox(command, (client) =>
      client.call<{ changed: boolean }>(`effects/${action}`, { json: signatureOf(options) }),
    )
    await (options.json ? printJson(body) : print(`${body.changed ? now : already}\n`))
  }),
)

const switchOff = appCommand('switch-off', 'stop queueing an effect that no process delivers any more')
  .argument('<name>')
  .action(async (name: string, { json }: Options, command: Command) => {
    const { body } = await withOutbox(command, (client) =>
      client.call('effects/switch-off', { json: { name } }),
    )
    await (json
      ? printJson(body)
      : print(`Processes that cannot deliver ${quote(name)} no longer queue it. What is queued stays.\n`))
  })

export const effectsCommand = new EvenkeelCommand('effects')
  .description('list the effects that wait or have failed, and retry, cancel, hold or release them')
  .addCommand(asDefault(list), { isDefault: true })
for (const command of [...actions, ...holding, switchOff]) effectsCommand.addCommand(command)
