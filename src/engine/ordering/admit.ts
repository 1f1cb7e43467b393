export interface Candidate {
  identity: string
  fingerprint: string
}

/** Each candidate is in one list, and each list keeps log order. */
export interface Admission<T> {
  /** New events. Under `arrival` ordering all of them apply. */
  apply: T[]
  repeats: T[]
  /** Events that reuse an identity for other content. */
  conflicts: T[]
}

/** Decides what becomes of a batch, given the fingerprint of each identity that was taken before it. */
export function admit<T extends Candidate>(
  batch: readonly T[],
  taken: ReadonlyMap<string, string>,
): Admission<T> {
  const admission: Admission<T> = { apply: [], repeats: [], conflicts: [] }
  const known = new Map(taken)
  for (const candidate of batch) {
    const fingerprint = known.get(candidate.identity)
    if (fingerprint === undefined) {
      known.set(candidate.identity, candidate.fingerprint)
      admission.apply.push(candidate)
    } else if (fingerprint === candidate.fingerprint) admission.repeats.push(candidate)
    else admission.conflicts.push(candidate)
  }
  return admission
}
