import { setFlagsFromString } from 'node:v8'
import { trustTransactions } from '../engine/database/transaction.js'

/** Sets up a process that only serves. Both settings are process-wide, so the library makes neither. */
export function tuneForServing({ ownApp }: { ownApp: boolean }): void {
  // After one stall V8 would take requests for long-lived, and every collection would then copy the dead ones.
  setFlagsFromString('--no-allocation-site-pretenuring')
  // The stock service's own tests run with the check.
  if (!ownApp) trustTransactions()
}
