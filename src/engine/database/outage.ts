/** A lost connection, a full disk, no free connection, a shutdown, failed I/O, an idle timeout. */
const OUTAGE = /^(080|53100|53300|57P|58|25P03)/
const READ_ONLY = '25006'

export function isOutage(error: unknown, readOnly = false): boolean {
  const state = sqlStateOf(error)
  // Unless it was asked for, a read-only transaction means that the primary was demoted.
  return OUTAGE.test(state) || (state === READ_ONLY && !readOnly)
}

/** A deadlock, a lock or statement timeout, or a lack of memory: the statement itself may be sound. */
export function isContention(error: unknown): boolean {
  return /^(40|53|55P03|57014)/.test(sqlStateOf(error))
}

/** Not by `instanceof`, since a user's pool may come from another copy of `pg`. */
export function sqlStateOf(error: unknown): string {
  const { severity, code } = Object(error) as { severity?: string; code?: string }
  return (severity && code) || ''
}
