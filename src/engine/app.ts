import type { RaisedAlert } from './alerts/alert.js'
import type { Consumer } from './consumer/consumer.js'
import type { Declare } from './effects/declarations.js'
import { completeEffect, type Effect, type EffectDefinitions } from './effects/effect.js'
import { EvenkeelError } from './errors.js'
import type { Stream } from './event/stream.js'
import { checkName } from './names.js'
import { checkFunctions, checkOptions, invalidOption } from './options.js'

export interface App {
  readonly consumers: readonly Consumer[]
  readonly streams: readonly Stream[]
  /** An event's type decides its stream. */
  readonly streamOfType: ReadonlyMap<string, Stream>
  /** Null for one that this process cannot deliver. */
  readonly effects: ReadonlyMap<string, Effect | null>
  readonly onAlert: AppDefinition['onAlert']
}

export interface AppDefinition {
  consumers?: readonly Consumer[]
  /** Streams that the app publishes to, and that none of its consumers reads. */
  streams?: readonly Stream[]
  /** What delivers each effect that the handlers declare. */
  effects?: EffectDefinitions
  /**
   * Called, by one of the processes that run the consumer, when a key or an effect needs an operator,
   * a record is set aside or reading has stalled. If it throws, it is called again a minute later.
   */
  onAlert?: (alert: RaisedAlert, context: Declare) => unknown
}

/** Gathers the consumers that run together. */
export function defineApp(definition: AppDefinition): App {
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `An app ${problem}.`)
  checkOptions(definition, ['consumers', 'streams', 'effects', 'onAlert'], invalid)
  const { consumers = [], streams: published = [], effects = {}, onAlert } = definition
  checkFunctions({ onAlert }, invalid)
  const streams = [...new Set([...consumers.flatMap((consumer) => consumer.streams), ...published])]
  if (streams.length === 0) throw invalid('needs at least one consumer, or a stream to publish to')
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
  return { consumers, streams, streamOfType: new Map(types), effects: completeEffects(effects), onAlert }
}

/** The app, with other ways to deliver some of its effects. */
export function withEffects(app: App, given: EffectDefinitions): App {
  const unknown = Object.keys(given).find((name) => !app.effects.has(name))
  if (unknown) throw invalidOption(`This app has no effect named ${unknown} to deliver.`)
  return { ...app, effects: new Map([...app.effects, ...completeEffects(given)]) }
}

function completeEffects(definitions: EffectDefinitions): App['effects'] {
  return new Map(
    Object.entries(definitions).map(([name, given]) => {
      checkName('an effect', name)
      return [name, given === null ? null : completeEffect(name, given)]
    }),
  )
}

function checkUnique(what: string, names: string[]): void {
  const twice = names.find((name, index) => names.indexOf(name) !== index)
  if (twice) throw new EvenkeelError('invalid-definition', `Two ${what} ${twice}. Rename one.`)
}
