// What the commands for an operator's decisions share.

import { userInfo } from 'node:os'
import type { Command } from 'commander'

export interface Signed {
  by?: string
  note?: string
}

export function withSignature(command: Command): Command {
  return command
    .option('--note <text>', 'why, for the record')
    .option('--by <name>', 'who, for the record (default: your user name)')
}

export function signatureOf({ by = userName(), note }: Signed): Signed {
  return { by, note }
}

/** In a container, the user may have no name. The server then records `admin`. */
function userName(): string | undefined {
  try {
    return userInfo().username
  } catch {
    return undefined
  }
}
