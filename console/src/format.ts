import type { JsonVersion } from 'evenkeel'

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const ROUGH = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const MOMENT = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'medium' })

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const

export function count(number: number): string {
  return WHOLE.format(number)
}

export function rough(number: number): string {
  return number >= 100 ? count(number) : ROUGH.format(number)
}

/** `3 events`, `1 event`. */
export function counted(number: number, noun: string, plural = `${noun}s`): string {
  return `${count(number)} ${number === 1 ? noun : plural}`
}

/** Works on the digits themselves, since a number could not hold them all. */
export function quantity(decimal: string): string {
  return decimal.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ',')).replace('-', '−')
}

export function duration(seconds: number, digits = 2): string {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ['ms', 0.001]
  const amount = seconds / size
  return `${amount >= 10 || digits === 1 ? Math.round(amount) : Number(amount.toPrecision(digits))} ${unit}`
}

export function moment(time: string | number): string {
  return MOMENT.format(new Date(time))
}

export function relative(time: string, nowMs: number): string {
  const seconds = (nowMs - Date.parse(time)) / 1000
  if (Math.abs(seconds) < 1) return 'just now'
  return seconds > 0 ? `${duration(seconds, 1)} ago` : `in ${duration(-seconds, 1)}`
}

export function versions({ epoch, from, to }: Record<'epoch' | 'from' | 'to', JsonVersion>): string {
  return `${from === to ? `version ${from}` : `versions ${from} to ${to}`}${epoch === 0 ? '' : ` of epoch ${epoch}`}`
}
