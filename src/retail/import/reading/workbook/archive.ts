// A zip archive, read so that damage shows. fflate checks no checksum, and goes on inflating past a part's stated size.

import { crc32, inflateRawSync } from 'node:zlib'

const SIGNATURE = { entry: 0x02014b50, end: 'PK\x05\x06', zip64Locator: 0x07064b50 }
/** Stands for a number that is too large for its field, and is given elsewhere. */
const IN_ZIP64 = 0xffffffff
const STORED = 0

export interface Part {
  name: string
  /** Unpacked, as the directory states it. */
  size: number
  unpack(): Buffer
}

/** It throws a phrase that says what is wrong, and so does `unpack`. */
export function partsOf(zip: Buffer): Part[] {
  try {
    const { count, start } = directoryOf(zip)
    const parts: Part[] = []
    for (let at = start; zip.readUInt32LE(at) === SIGNATURE.entry; ) {
      const nameEnd = at + 46 + zip.readUInt16LE(at + 28)
      const extraEnd = nameEnd + zip.readUInt16LE(at + 30)
      parts.push(partAt(zip, zip.subarray(at, nameEnd), zip.subarray(nameEnd, extraEnd)))
      at = extraEnd + zip.readUInt16LE(at + 32)
    }
    if (parts.length === count) return parts
  } catch {}
  throw new Error('it is cut short, or its list of parts is damaged')
}

function directoryOf(zip: Buffer): { count: number; start: number } {
  const end = zip.lastIndexOf(SIGNATURE.end)
  if (zip.readUInt32LE(end - 20) !== SIGNATURE.zip64Locator)
    return { count: zip.readUInt16LE(end + 10), start: zip.readUInt32LE(end + 16) }
  const record = readLong(zip, end - 12)
  return { count: readLong(zip, record + 32), start: readLong(zip, record + 48) }
}

function partAt(zip: Buffer, entry: Buffer, extra: Buffer): Part {
  let longs = 0
  const [size, packedSize, header] = [24, 20, 42].map((field) => {
    const number = entry.readUInt32LE(field)
    return number === IN_ZIP64 ? readLong(zip64FieldOf(extra), 8 * longs++) : number
  }) as [number, number, number]

  // A name has no checksum, but is written twice. Under another, the styles would go missing in silence.
  const name = entry.toString('utf8', 46)
  const nameEnd = header + 30 + zip.readUInt16LE(header + 26)
  if (zip.toString('utf8', header + 30, nameEnd) !== name) throw new Error('The two names differ.')
  const start = nameEnd + zip.readUInt16LE(header + 28)
  const packed = zip.subarray(start, start + packedSize)

  function unpack(): Buffer {
    try {
      const bytes =
        entry.readUInt16LE(10) === STORED ? packed : inflateRawSync(packed, { maxOutputLength: size + 1 })
      if (bytes.length === size && crc32(bytes) === entry.readUInt32LE(16)) return bytes
    } catch {}
    throw new Error(`its part ${name} is damaged`)
  }
  return { name, size, unpack }
}

function zip64FieldOf(extra: Buffer): Buffer {
  let at = 0
  while (extra.readUInt16LE(at) !== 1) at += 4 + extra.readUInt16LE(at + 2)
  return extra.subarray(at + 4)
}

function readLong(bytes: Buffer, at: number): number {
  return Number(bytes.readBigUInt64LE(at))
}
