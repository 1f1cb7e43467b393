// All that the clients did and were told, a JSON object a line, in the order in which it happened.

import { createWriteStream, type WriteStream } from 'node:fs'
import { finished } from 'node:stream/promises'

export interface Sent {
  source: string
  /** Missing from an `Unnamed` event. */
  id?: string
  type: string
  subject: string
  time?: string
  aggregateversion?: number
  data: { n?: number; branch?: string; delta?: number; lines?: { sku: string; quantity: number }[] }
}

export type Entry =
  /** Written before the event is first sent. `name` is its id, or stands in for one. */
  | { is: 'sent'; name: string; event: Sent }
  | { is: 'answer'; name: string; status: string }
  /** A call that the receiver answered with 200. */
  | {
      is: 'webhook'
      id: string
      type: string
      data: { id?: string; version?: number; key?: string; n?: number; sku?: string; branch?: string }
    }
  | { is: 'fault'; name: string }
  /** A process that failed, with its last words and what it was doing. */
  | { is: 'exit'; said: string; phase: 'starting' | 'serving' | 'stopping' }
  | {
      is: 'replay'
      consumer: string
      goal: 'compare' | 'promote'
      state: string
      differences: number | null
      error: string | null
    }
  /** What the service itself reports as wrong, or as left undone. */
  | { is: 'trouble'; said: string }
  // The rest is what the API showed once all had settled.
  | { is: 'movement'; id: string; sku: string; branch: string; delta: number }
  | { is: 'level'; sku: string; branch: string; onHand: number; reserved: number }
  | { is: 'order'; id: string; status: string; stock: string; versions: number[] }
  | { is: 'calls'; key: string; turns: number[]; numbers: number[] }
  | { is: 'end' }

export class History {
  readonly #file: WriteStream

  constructor(path: string) {
    this.#file = createWriteStream(path)
  }

  note(entry: Entry): void {
    this.#file.write(`${JSON.stringify(entry)}\n`)
  }

  close(): Promise<void> {
    return finished(this.#file.end())
  }
}
