/**
 * Writes an array that is all numbers, all plain strings or all nulls as a PostgreSQL literal, and
 * leaves any other value to `pg`. Batches send their columns as arrays, and `pg` would run two
 * replacements on each element.
 */
export function arrayLiteral(value: unknown): unknown {
  if (!Array.isArray(value)) return value
  // Spread, because `every` would pass over the holes of a sparse array.
  const items: unknown[] = [...value]
  if (items.every((item) => typeof item === 'number')) return `{${items.join()}}`
  if (items.every((item) => item == null)) return `{${items.map(() => 'NULL').join()}}`
  const plain = items.every((item) => typeof item === 'string') && !/["\\]/.test(items.join(''))
  return plain ? `{"${items.join('","')}"}` : value
}
