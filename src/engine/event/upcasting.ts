import { messageOf } from '../errors.js'
import { type Envelope, invalidField } from './envelope.js'

/** Lifts an event type's `data` from one `dataversion` to the next. */
export interface Upcaster {
  /** The version that it takes. */
  from: number
  /** What changed in meaning, such as "total was in pounds, and is in pence". */
  note: string
  /** Gets the data unchecked, and may not be async. The type's validator checks what the last upcaster returns. */
  upcast(data: never): unknown
}

/** Says what is wrong with a type's upcasters, if anything is. */
export function upcastersProblem(upcasters: readonly Upcaster[]): string | undefined {
  if (!Array.isArray(upcasters) || upcasters.some((upcaster, index) => upcaster?.from !== index + 1))
    return 'a list of upcasters from 1, 2, 3... in that order'
  if (upcasters.some(({ upcast }) => typeof upcast !== 'function'))
    return 'an upcast function in each upcaster'
  if (upcasters.some(({ note }) => typeof note !== 'string' || note.trim() === ''))
    return 'a note in each upcaster, on what changed in meaning'
  return undefined
}

/** The event's data in the current version of its type, which is one past the last upcaster's. */
export function upcast({ type, dataVersion, data }: Envelope, upcasters: readonly Upcaster[] = []): unknown {
  const current = upcasters.length + 1
  if (dataVersion > current) {
    throw invalidField(
      'dataversion',
      `${dataVersion} is newer than ${current}, the latest that is known of ${type}`,
    )
  }
  if (dataVersion === BigInt(current)) return data

  // An upcaster may change what it is given, and `attributes` must stay as they were sent.
  let lifted = structuredClone(data)
  for (const upcaster of upcasters.slice(Number(dataVersion) - 1)) {
    try {
      lifted = upcaster.upcast(lifted as never)
      if (lifted instanceof Promise) {
        lifted.catch(() => {})
        throw new TypeError('an upcaster must return the data, not a promise')
      }
    } catch (error) {
      throw invalidField('data', `cannot be lifted from dataversion ${upcaster.from}: ${messageOf(error)}`)
    }
  }
  return lifted
}
