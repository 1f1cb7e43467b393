import type { Consumer } from './consumer/consumer.js'
import { EvenkeelError } from './errors.js'
import type { Stream } from './event/stream.js'

export interface App {
  readonly consumers: readonly Consumer[]
  readonly streams: readonly Stream[]
  /** An event's type decides its stream. */
  readonly streamOfType: ReadonlyMap<string, Stream>
}

/** Gathers the consumers that run together. */
export function defineApp({ consumers }: { consumers: readonly Consumer[] }): App {
  if (!consumers?.length) throw new EvenkeelError('invalid-definition', 'An app needs at least one consumer.')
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
  return { consumers, streams, streamOfType: new Map(types) }
}

function checkUnique(what: string, names: string[]): void {
  const twice = names.find((name, index) => names.indexOf(name) !== index)
  if (twice) throw new EvenkeelError('invalid-definition', `Two ${what} ${twice}. Rename one.`)
}
