/**
 * Splits `limit` among backlogs, given in the order of their turns. One that an equal share would
 * cover is taken whole, so it never waits behind a long one. The long ones take the rest in turn:
 * a batch from one partition meets fewer keys, rows and index pages than one from all.
 */
export function fairShares(backlogs: readonly number[], limit: number): number[] {
  const equalShare = limit / backlogs.filter((backlog) => backlog > 0).length
  const isShort = (backlog: number) => backlog <= equalShare
  let left = backlogs.filter(isShort).reduce((rest, backlog) => rest - backlog, limit)
  return backlogs.map((backlog) => {
    if (isShort(backlog)) return backlog
    const share = Math.min(backlog, left)
    left -= share
    return share
  })
}
