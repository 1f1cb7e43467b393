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
const LINE_FEED = Buffer.from('\n')
/** Small enough to get through a slow link before a request times out. */
const READ_BYTES = limits.eventBytes

/** The events at the front of a spool. */
export interface Front {
  lines: Buffer[]
  /** Takes this many of them off the spool. */
  drop(count: number): void
}

export class Spool {
  readonly directory: string
  #lastWrite: Promise<unknown> = Promise.resolve()

  constructor(directory: string) {
    this.directory = resolve(directory)
  }

  get setAsidePath(): string {
    return this.#path('set-aside.jsonl')
  }

  /** Resolves once the lines are on disk. Calls keep their order. */
  append(lines: readonly (Buffer | string)[]): Promise<void> {
    // A writer that was killed may have left half a line, which must not run into the first of these.
    return this.#asWriter(() => appendDurably(this.#path(NEW), ['', ...lines]))
  }

  /** Runs `work` as the only sender. `front` and `setAside` are for it alone. The signal ends the wait for its turn. */
  asSender<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.#locked('send.lock', work, signal)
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

  setAside(line: Buffer, reason: string): void {
    appendDurably(this.setAsidePath, [line])
    appendDurably(this.#path('set-aside.log'), [`${new Date().toISOString()} ${reason}`])
  }

  #seal(): Promise<string | undefined> {
    return this.#asWriter(() => {
      if (!fs.existsSync(this.#path(NEW))) return undefined
      fs.renameSync(this.#path(NEW), this.#path('sending-0.jsonl'))
      syncPath(this.directory)
      return 'sending-0.jsonl'
    })
  }

  #asWriter<T>(work: () => T): Promise<T> {
    const take = () => this.#locked('write.lock', work)
    const write = this.#lastWrite.then(take, take)
    this.#lastWrite = write
    return write
  }

  /** The lock is the kernel's, so it ends with its process however that ends. */
  async #locked<T>(name: string, work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const { tryLock } = await import('fs-native-extensions')
    if (fs.mkdirSync(this.directory, { recursive: true, mode: 0o700 })) syncPath(dirname(this.directory))
    const lock = fs.openSync(this.#path(name), 'a+', 0o600)
    try {
      while (!tryLock(lock)) await sleep(10, undefined, { signal })
      return await work()
    } finally {
      fs.closeSync(lock)
    }
  }

  #path(name: string): string {
    return join(this.directory, name)
  }
}

/** A write that fails, as on a full disk, leaves nothing of itself. */
function appendDurably(path: string, lines: readonly (Buffer | string)[]): void {
  const bytes = Buffer.concat(lines.flatMap((line) => [Buffer.from(line), LINE_FEED]))
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0
  try {
    fs.appendFileSync(path, bytes, { mode: 0o600, flush: true })
    syncPath(dirname(path))
  } catch (error) {
    if (fs.existsSync(path)) fs.truncateSync(path, size)
    throw error
  }
}

/** The lines after an offset that are not blank, each with the offset of its end. None only at the file's end. */
function readLines(path: string, offset: number, most: number): { lines: Buffer[]; ends: number[] } {
  const descriptor = fs.openSync(path, 'r')
  try {
    for (let size = READ_BYTES; ; size *= 2) {
      const buffer = Buffer.allocUnsafe(size)
      const bytes = buffer.subarray(0, fs.readSync(descriptor, buffer, 0, size, offset))
      const atEnd = bytes.length < size
      const found = { lines: [] as Buffer[], ends: [] as number[] }
      for (let at = 0; at < bytes.length && found.lines.length < most; ) {
        const end = bytes.indexOf(LINE_FEED, at) + 1 || (atEnd ? bytes.length : 0)
        if (end === 0) break
        const line = bytes.subarray(at, bytes[end - 1] === LINE_FEED[0] ? end - 1 : end)
        at = end
        if (String(line).trim() === '') continue
        found.lines.push(line)
        found.ends.push(offset + end)
      }
      if (found.lines.length > 0 || atEnd) return found
    }
  } finally {
    fs.closeSync(descriptor)
  }
}
