import { normalizeCode } from '../code.js'

export function sourceOfBranch(branch: string): string {
  return `/branches/${encodeURIComponent(branch)}`
}

/** The branch whose `source` this is, or is below. */
export function branchOfSource(source: string): string | undefined {
  const written = /^\/branches\/([^/]+)/.exec(source)?.[1]
  try {
    return written && normalizeCode(written.includes('%') ? decodeURIComponent(written) : written)
  } catch {
    return undefined
  }
}
