/**
 * Writes an array of numbers, plain strings and nulls as a PostgreSQL literal, and
 * leaves any other value to `pg`. Batches send their columns as arrays, and `pg` would run two
 * replacements on each element.
 */
export function arrayLiteral(value: unknown): unknown {
  if (!Array.isArray(value)) return value
  // Not `every`, which would pass over the holes of a sparse array.
  if (value.findIndex((item) => !(item == null || typeof item === 'string' || Number.isFinite(item))) >= 0)
    return value
  // JSON and PostgreSQL write such a list alike, as long as nothing in it needs an escape.
  const json = JSON.stringify(value)
  return json.includes('\\') ? value : `{${json.slice(1, -1)}}`
}

const UUID_TYPE = 2950

/** Hashes of 32 hex digits as a `uuid[]` in the binary format, which the server reads several times faster than text. */
export function uuidArray(hashes: readonly string[]): Buffer {
  // One dimension, no nulls, the type, the length, and the first index; then each element behind its size.
  const header = [1, 0, UUID_TYPE, hashes.length, 1]
    .map((word) => word.toString(16).padStart(8, '0'))
    .join('')
  return Buffer.from([header, ...hashes].join('00000010'), 'hex')
}
