import type { RaisedAlert } from './alerts/alert.js'
import type { Consumer } from './consumer/consumer.js'
import { EvenkeelError } from './errors.js'
import type { Stream } from './event/stream.js'
import { checkFunctions, checkOptions } from './options.js'

export interface App {
  readonly consumers: readonly Consumer[]
  readonly streams: readonly Stream[]
  /** An event's type decides its stream. */
  readonly streamOfType: ReadonlyMap<string, Stream>
  readonly onAlert: AppDefinition['onAlert']
}

export interface AppDefinition {
  consumers: readonly Consumer[]
  /**
   * Called, by one of the processes that run the consumer, when a key needs an operator or a record
   * is set aside. If it throws, it is called again a minute later.
   */
  onAlert?: (alert: RaisedAlert) => unknown
}

/** Gathers the consumers that run together. */
export function defineApp(definition: AppDefinition): App {
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `An app ${problem}.`)
  checkOptions(definition, ['consumers', 'onAlert'], invalid)
  const { consumers, onAlert } = definition
  checkFunctions({ onAlert }, invalid)
  if (!consumers?.length) throw invalid('needs at least one consumer')
  const streams = [...new Set(consumers.flatMap((consumer) => consumer.streams))]
  const types = streams.flatMap((stream) => Object.keys(stream.events).map((type) => [type, stream] as const))

  checkUnique(
    'consumers are named',
    consumers.map(({ name }) => name),
  )
  checkUnique(
    'streams are named',
    streams.map(({ name }) => name),
  )
  checkUnique(
    'streams have the event type',
    types.map(([type]) => type),
  )
  checkUnique(
    'streams have the topic',
    streams.flatMap(({ topic }) => topic ?? []),
  )
  checkUnique(
    'consumers have the group',
    consumers.flatMap(({ group }) => group ?? []),
  )
  return { consumers, streams, streamOfType: new Map(types), onAlert }
}

function checkUnique(what: string, names: string[]): void {
  const twice = names.find((name, index) => names.indexOf(name) !== index)
  if (twice) throw new EvenkeelError('invalid-definition', `Two ${what} ${twice}. Rename one.`)
}
