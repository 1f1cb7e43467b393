import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { Command, InvalidArgumentError, Option } from 'commander'
import { type KafkaOptions, quote, type StoreOptions } from 'evenkeel'
import { CommandError } from './failure.js'
import { kafkaOf, withKafkaOptions } from './kafka-options.js'

const DEFAULT_DATA = 'evenkeel-data'

/** Where a command finds the store, as its options say. */
export interface Place {
  /** The embedded database's directory. With `database`, it holds only the admin token. */
  data: string
  database?: string
  kafka?: KafkaOptions
  url?: string
  token?: string
  /** The file of a user's app, in place of the retail one. */
  app?: string
  silentAfterHours?: number
}

export const tokenOption = () =>
  new Option('--token <token>', 'admin token, or a key; the variable keeps it out of process lists')
export const appOption = () =>
  new Option('--app <file>', 'a module that exports your own app, in place of the stock service')
export const silentAfterOption = () =>
  new Option(
    '--silent-after <hours>',
    'alert when a branch has sent nothing for this long (default: 24)',
  ).argParser((text) => {
    if (Number(text) > 0 && Number(text) <= 8760) return Number(text)
    throw new InvalidArgumentError('Expected a number of hours, above 0 and up to 8760.')
  })
export const jsonOption = () => new Option('--json', 'print JSON')

/** The options that name a store and its log. */
export function withStoreOptions(command: Command): Command {
  return withKafkaOptions(
    command
      .option('--data <dir>', `directory of the embedded database (default: ${DEFAULT_DATA})`)
      .option('--database <url>', 'PostgreSQL URL, in place of the embedded database'),
  )
}

/** The options of a command that reports, and can reach a running server. */
export function withClientOptions(command: Command): Command {
  return withStoreOptions(command)
    .option('--url <url>', 'a running server')
    .addOption(tokenOption())
    .addOption(jsonOption())
}

/** Such a command, for any app. */
export function appCommand(name: string, description: string): Command {
  return withClientOptions(new EvenkeelCommand(name).description(description)).addOption(appOption())
}

/** An option that picks what to act on. It has no variable, since a stray one would hide keys or act on the wrong ones. */
export class Selector extends Option {}

/** An unset shell variable must not quietly widen the question. */
export function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.')
  return text
}

/** A default subcommand gets whatever names no other, and must not pass over it. */
export function asDefault(command: Command): Command {
  return command.allowExcessArguments().hook('preAction', ({ args: [word], parent }) => {
    if (word === undefined) return
    throw new CommandError(
      `${quote(word)} is not expected here. Put a subcommand first and its options after it; "evenkeel ${parent?.name()} --help" lists them.`,
    )
  })
}

/** A command whose options can also be set as variables: `--as-of` as `EVENKEEL_AS_OF`. */
export class EvenkeelCommand extends Command {
  override addOption(option: Option): this {
    if (option instanceof Selector) return super.addOption(option)
    const variable = `EVENKEEL_${option.name().toUpperCase().replaceAll('-', '_')}`
    // Commander takes a flag's variable as true whatever it holds.
    if (option.isBoolean() && !/^(1|true|yes|on)$/i.test(process.env[variable] ?? ''))
      delete process.env[variable]
    return super.addOption(option.env(variable))
  }
}

/** One store must be named. What is typed wins over variables, and a server over the store behind it. */
export function placeOf(command: Command): Place {
  const options = command.opts<Partial<Omit<Place, 'kafka'>>>()
  const given = (['url', 'database', 'data'] as const).filter((name) => options[name] !== undefined)
  const typed = given.filter((name) => command.getOptionValueSource(name) === 'cli')
  const named = typed.length > 0 ? typed : given
  const [chosen] = named

  // An empty variable must not quietly mean another store.
  if (chosen && options[chosen] === '')
    throw new CommandError(`--${chosen} (or EVENKEEL_${chosen.toUpperCase()}) is empty.`)
  if (options.data?.includes('://'))
    throw new CommandError('--data takes a directory. For a URL, use --database or --url.')
  if (chosen === 'database' && named.includes('data')) {
    throw new CommandError('Both --data and --database are set, as options or variables. Choose one store.')
  }
  return {
    data: options.data || DEFAULT_DATA,
    database: chosen === 'database' ? options.database : undefined,
    kafka: chosen === 'url' ? undefined : kafkaOf(command),
    url: chosen === 'url' ? options.url : undefined,
    token: options.token,
    app: options.app,
    silentAfterHours: command.getOptionValue('silentAfter'),
  }
}

export function storeOf({ data, database }: Place): StoreOptions {
  return database ? { database } : { data }
}

/** For a command that only reads: a mistyped directory must not look like a store with nothing in it. */
export function existingPlaceOf(command: Command): Place {
  const place = placeOf(command)
  if (place.url || place.database || existsSync(place.data)) return place
  throw new CommandError(
    `There is no store in ${resolve(place.data)}. Name one with --data, --database or --url, or make one with "evenkeel serve".`,
  )
}
