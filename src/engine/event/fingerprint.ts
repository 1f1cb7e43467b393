import { hash } from 'node:crypto'
import type { Envelope, EventIdentity } from './envelope.js'
import { canonicalJson } from './json.js'

// The inbox keeps these hashes for good. Changing what goes into one is a change of the stored format.
// Attributes cannot hold a line feed, so it parts them without doubt.

/** 16 bytes, in hex, that stand for an event's source and id. */
export function identityHash({ source, id }: EventIdentity): string {
  return digest(`${source}\n${id}`)
}

/** 16 bytes, in hex, that differ when two events differ in type, key, time, version or data. */
export function fingerprint(envelope: Envelope, key: string): string {
  const { type, timeMicros = '', epoch, version = '', dataVersion, data } = envelope
  return digest(
    `${type}\n${key}\n${timeMicros}\n${epoch}\n${version}\n${dataVersion}\n${canonicalJson(data, 2)}`,
  )
}

function digest(text: string): string {
  return hash('sha256', text).slice(0, 32)
}
