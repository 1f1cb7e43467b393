// A spool is a directory of events, one JSON text a line, that any number of processes may share.
//
//   new.jsonl          Writers append to it.
//   sending-N.jsonl    It was new.jsonl, and its first N bytes are dealt with. A rename moves N on, in one step.
//   set-aside.jsonl    The events that the server would never take, with the reasons in set-aside.log.

import fs from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { limits } from '../engine/event/limits.js'
import { syncPath } from '../engine/sync-path.js'

const NEW = 'new.jsonl'
const SENDING = /^sending-(\d+)\.jsonl$/
const LINE_FEED = 10
/** Small enough to get through a slow link before a request times out. */
const READ_BYTES = limits.eventBytes

/** The events at the front of a spool. */
export interface Front {
  lines: string[]
  /** Takes this many of them off the spool. */
  drop(count: number): void
}

export class Spool {
  readonly directory: string
  readonly #turns = new Map<string, Promise<unknown>>()

  constructor(directory: string) {
    this.directory = resolve(directory)
  }

  get setAsidePath(): string {
    return this.#path('set-aside.jsonl')
  }

  /** Resolves once the lines are on disk. Calls keep their order. */
  append(lines: readonly string[]): Promise<void> {
    // A writer that was killed may have left half a line, which must not run into the first of these.
    return this.#locked('write.lock', () => appendDurably(this.#path(NEW), `\n${lines.join('\n')}\n`))
  }

  /** Runs `work` as the only sender. `front` and `setAside` are for it alone. */
  asSender<T>(work: () => Promise<T>): Promise<T> {
    return this.#locked('send.lock', work)
  }

  /** Up to this many of the oldest events, or undefined if there are none. */
  async front(most: number): Promise<Front | undefined> {
    const name = fs.readdirSync(this.directory).find((entry) => SENDING.test(entry)) ?? (await this.#seal())
    if (!name) return undefined
    const path = this.#path(name)
    const offset = Number(SENDING.exec(name)?.[1])
    const { lines, ends } = readLines(path, offset, most)
    if (lines.length > 0) {
      // It need not be synced: what a power cut brings back is sent again, and counts once.
      const drop = (count: number) => fs.renameSync(path, this.#path(`sending-${ends[count - 1]}.jsonl`))
      return { lines, drop }
    }
    fs.rmSync(path)
    return this.front(most)
  }

  setAside(line: string, reason: string): void {
    appendDurably(this.setAsidePath, `${line}\n`)
    appendDurably(this.#path('set-aside.log'), `${new Date().toISOString()} ${reason}\n`)
  }

  #seal(): Promise<string | undefined> {
    return this.#locked('write.lock', () => {
      if (!fs.existsSync(this.#path(NEW))) return undefined
      fs.renameSync(this.#path(NEW), this.#path('sending-0.jsonl'))
      syncPath(this.directory)
      return 'sending-0.jsonl'
    })
  }

  /** The lock is the kernel's, so it ends with its process however that ends. */
  #locked<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const take = async (): Promise<T> => {
      const { tryLock } = await import('fs-native-extensions')
      if (fs.mkdirSync(this.directory, { recursive: true, mode: 0o700 })) syncPath(dirname(this.directory))
      const lock = fs.openSync(this.#path(name), 'a+', 0o600)
      try {
        while (!tryLock(lock)) await sleep(10)
        return await work()
      } finally {
        fs.closeSync(lock)
      }
    }
    const turn = (this.#turns.get(name) ?? Promise.resolve()).then(take, take)
    this.#turns.set(name, turn)
    return turn
  }

  #path(name: string): string {
    return join(this.directory, name)
  }
}

/** A write that fails, as on a full disk, leaves nothing of itself. */
function appendDurably(path: string, text: string): void {
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0
  try {
    fs.appendFileSync(path, text, { mode: 0o600, flush: true })
    syncPath(dirname(path))
  } catch (error) {
    if (fs.existsSync(path)) fs.truncateSync(path, size)
    throw error
  }
}

/** The lines after an offset that are not blank, each with the offset of its end. None only at the file's end. */
function readLines(path: string, offset: number, most: number): { lines: string[]; ends: number[] } {
  const descriptor = fs.openSync(path, 'r')
  try {
    for (let size = READ_BYTES; ; size *= 2) {
      const buffer = Buffer.allocUnsafe(size)
      const bytes = buffer.subarray(0, fs.readSync(descriptor, buffer, 0, size, offset))
      const atEnd = bytes.length < size
      const found = { lines: [] as string[], ends: [] as number[] }
      for (let at = 0; at < bytes.length && found.lines.length < most; ) {
        const end = bytes.indexOf(LINE_FEED, at) + 1 || (atEnd ? bytes.length : 0)
        if (end === 0) break
        const line = bytes.toString('utf8', at, end).trim()
        at = end
        if (line === '') continue
        found.lines.push(line)
        found.ends.push(offset + end)
      }
      if (found.lines.length > 0 || atEnd) return found
    }
  } finally {
    fs.closeSync(descriptor)
  }
}
