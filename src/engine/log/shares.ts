/**
 * Splits `limit` among backlogs so that none waits behind another: each gets an equal share, and
 * what the short ones leave goes to the long ones. If there is not even one each, the first get one.
 */
export function fairShares(backlogs: readonly number[], limit: number): number[] {
  let left = limit
  if (backlogs.filter((backlog) => backlog > 0).length > limit) {
    return backlogs.map((backlog) => (backlog > 0 && left-- > 0 ? 1 : 0))
  }
  const shares = backlogs.map(() => 0)
  const shortestFirst = backlogs
    .map((backlog, index) => ({ backlog, index }))
    .sort((a, b) => a.backlog - b.backlog)
  shortestFirst.forEach(({ backlog, index }, served) => {
    const share = Math.min(backlog, Math.ceil(left / (backlogs.length - served)))
    shares[index] = share
    left -= share
  })
  return shares
}
