/**
 * Splits `limit` among backlogs so that none waits behind another: each gets an equal share, and
 * what the short ones leave goes to the long ones.
 */
export function fairShares(backlogs: readonly number[], limit: number): number[] {
  const shares = backlogs.map(() => 0)
  const shortestFirst = backlogs
    .map((backlog, index) => ({ backlog, index }))
    .sort((a, b) => a.backlog - b.backlog)
  let left = limit
  shortestFirst.forEach(({ backlog, index }, served) => {
    const share = Math.min(backlog, Math.ceil(left / (backlogs.length - served)))
    shares[index] = share
    left -= share
  })
  return shares
}
