import { randomUUID } from 'node:crypto'
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'

const BLOCK_BYTES = 16 * 1024
const FILE_BYTES_A_BUCKET = 2 * 1024 * 1024
const MOST_BUCKETS = 1024

/** Enough that one bucket of a file's rows takes little memory. */
export function bucketsFor(fileBytes: number): number {
  return Math.min(Math.ceil(fileBytes / FILE_BYTES_A_BUCKET), MOST_BUCKETS)
}

interface Bucket {
  pending: Buffer[]
  pendingBytes: number
  blocks: { at: number; bytes: number }[]
}

/**
 * Items on disk, in buckets by group, so that all of one group can be compared while only one
 * bucket's worth is in memory. The file is unlinked at once: not even a crash leaves it behind.
 */
export class Spill<Item> {
  readonly #descriptor: number
  readonly #buckets: Bucket[]
  #end = 0

  constructor(bucketCount: number) {
    const path = join(tmpdir(), `evenkeel-import-${randomUUID()}`)
    this.#descriptor = openSync(path, 'wx+', 0o600)
    unlinkSync(path)
    this.#buckets = Array.from({ length: bucketCount }, () => ({ pending: [], pendingBytes: 0, blocks: [] }))
  }

  get bucketCount(): number {
    return this.#buckets.length
  }

  add(group: string, item: Item): void {
    const bucket = this.#buckets[crc32(group) % this.#buckets.length] as Bucket
    const line = Buffer.from(`${JSON.stringify(item)}\n`)
    bucket.pending.push(line)
    bucket.pendingBytes += line.length
    if (bucket.pendingBytes >= BLOCK_BYTES) this.#flush(bucket)
  }

  /** Each bucket's items, in the order they were added. */
  buckets(): Iterable<Item>[] {
    for (const bucket of this.#buckets) this.#flush(bucket)
    return this.#buckets.map((bucket) => this.#read(bucket))
  }

  *items(): Iterable<Item> {
    for (const bucket of this.buckets()) yield* bucket
  }

  close(): void {
    closeSync(this.#descriptor)
  }

  #flush(bucket: Bucket): void {
    if (bucket.pendingBytes === 0) return
    writeFileSync(this.#descriptor, Buffer.concat(bucket.pending))
    bucket.blocks.push({ at: this.#end, bytes: bucket.pendingBytes })
    this.#end += bucket.pendingBytes
    bucket.pending = []
    bucket.pendingBytes = 0
  }

  *#read({ blocks }: Bucket): Iterable<Item> {
    for (const { at, bytes } of blocks) {
      const block = Buffer.allocUnsafe(bytes)
      if (readSync(this.#descriptor, block, 0, bytes, at) !== bytes)
        throw new Error('The temporary file was cut short.')
      for (const line of block.toString('utf8', 0, bytes - 1).split('\n')) yield JSON.parse(line) as Item
    }
  }
}
