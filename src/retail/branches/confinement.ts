// How a route keeps a branch's key to its branch.

import { quote } from 'evenkeel'
import { type Caller, forbidden } from 'evenkeel/server'

/** The `config` of a route that branches may use. */
export const FOR_BRANCHES = { keys: 'all' } as const

/** The branch that an answer is limited to: the one asked for, or else that of the caller's key. */
export function branchFor({ scope }: Caller, asked: string | undefined): string | undefined {
  if (scope === undefined || asked === undefined || asked === scope) return scope ?? asked
  throw forbidden(`This key is for branch ${quote(scope)}, and cannot read ${quote(asked)}.`)
}
