// These settings are process-wide, so the library makes none of them.

import { setFlagsFromString } from 'node:v8'
import { trustTransactions } from '../engine/database/transaction.js'

/** With memory to spare, V8 would let the heap grow to four times what is alive. Twice is as fast. */
export function tuneForBatches(): void {
  setFlagsFromString('--heap-growing-percent=100')
}

/** Sets up a process that only serves. */
export function tuneForServing({ ownApp }: { ownApp: boolean }): void {
  // After one stall V8 would take requests for long-lived, and every collection would then copy the dead ones.
  setFlagsFromString('--no-allocation-site-pretenuring')
  // The stock service's own tests run with the check.
  if (!ownApp) trustTransactions()
}
