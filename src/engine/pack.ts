import { deflateRawSync, inflateRawSync } from 'node:zlib'

// The stored form of many records in one value: each behind its 4-byte length, all deflated together.
// Events of one stream are much alike, so this is several times smaller than a row for each.

export function pack(records: readonly Buffer[]): Buffer {
  const frames = Buffer.allocUnsafe(records.reduce((bytes, record) => bytes + 4 + record.length, 0))
  let at = 0
  for (const record of records) {
    at = frames.writeUInt32BE(record.length, at)
    frames.set(record, at)
    at += record.length
  }
  return deflateRawSync(frames, { level: 1 })
}

export function unpack(packed: Buffer): Buffer[] {
  const frames = inflateRawSync(packed)
  const records: Buffer[] = []
  for (let at = 0; at < frames.length; ) {
    const end = at + 4 + frames.readUInt32BE(at)
    records.push(frames.subarray(at + 4, end))
    at = end
  }
  return records
}
