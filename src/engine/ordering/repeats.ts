export interface Candidate {
  identity: string
  fingerprint: string
}

/** The candidates that were seen before, in log order. */
export interface SeenBefore<T> {
  repeats: T[]
  /** Events that reuse an identity for other content. */
  conflicts: T[]
}

/** Finds the events of a batch that are not new, given the fingerprint of each identity that was taken before it. */
export function findSeen<T extends Candidate>(
  batch: readonly T[],
  taken: ReadonlyMap<string, string>,
): SeenBefore<T> {
  const seen: SeenBefore<T> = { repeats: [], conflicts: [] }
  const known = new Map(taken)
  for (const candidate of batch) {
    const fingerprint = known.get(candidate.identity)
    if (fingerprint === undefined) known.set(candidate.identity, candidate.fingerprint)
    else if (fingerprint === candidate.fingerprint) seen.repeats.push(candidate)
    else seen.conflicts.push(candidate)
  }
  return seen
}
