import { EvenkeelError } from './errors.js'
import { quote } from './event/text.js'

/** Makes the error for a problem with a definition. */
export type Invalid = (problem: string) => Error

export function invalidOption(message: string): EvenkeelError {
  return new EvenkeelError('invalid-option', message)
}

/** A misspelt option must not quietly mean its default. `path` names the option that holds these. */
export function checkOptions(given: unknown, known: readonly string[], invalid: Invalid, path = ''): void {
  if (typeof given !== 'object' || given === null)
    throw invalid(`needs an object as ${path || 'its options'}`)
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined || known.includes(name)) continue
    throw invalid(`has the unknown option ${path && `${path}.`}${name}; it takes ${known.join(', ')}`)
  }
}

export function checkFunctions(given: Record<string, unknown>, invalid: Invalid): void {
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && typeof value !== 'function') throw invalid(`needs a function as ${name}`)
  }
}

/** A misspelt filter must not look like an empty list. */
export function checkChoice(name: string, value: string, choices: readonly string[]): void {
  if (choices.includes(value)) return
  throw invalidOption(`${name} must be one of ${choices.join(', ')}, found ${quote(value)}.`)
}

export function checkWholeNumber(name: string, value: number, most: number, invalid: Invalid): void {
  if (Number.isInteger(value) && value >= 1 && value <= most) return
  throw invalid(`must have a ${name} from 1 to ${most.toLocaleString('en')}`)
}
