// What a feed's id says that its reader has been sent.

/** The mark that stands before everything. Whoever comes with it is sent every level. */
export const BEGINNING = '0'

/** The levels as of the mark `from`. Part of the way through a sweep, those up to `after` are as of the mark `to`. */
export interface Place {
  from: string
  sweep?: { to: string; after: string }
}

export function formatPlace({ from, sweep }: Place): string {
  return sweep ? `${from}.${sweep.to}.${Buffer.from(sweep.after).toString('base64url')}` : from
}

/** Any text is some place, since a mark that is not found is sent every level. */
export function parsePlace(id: string): Place {
  const [from = '', to, written] = id.split('.')
  if (to === undefined || written === undefined) return { from }
  const after = String(Buffer.from(written, 'base64url'))
  return /^[^\0\n]+\n[^\0\n]+$/.test(after) ? { from, sweep: { to, after } } : { from: BEGINNING }
}
