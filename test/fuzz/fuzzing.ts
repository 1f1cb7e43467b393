// FUZZ_SEED chooses other cases, and FUZZ_RUNS how many each property gets.

import fc from 'fast-check'
import { expect, vi } from 'vitest'

const { FUZZ_SEED = 2026, FUZZ_RUNS } = process.env
/** Far more than any linear reading needs, and of the processor's time, so a busy machine does not matter. */
const HANG_SECONDS = 3

if (FUZZ_RUNS) vi.setConfig({ testTimeout: 0 })

/** `judge` throws for a fault, and says whether the input was read. Some cases must be, and some must not. */
export async function fuzz(inputs, runs, judge) {
  const numRuns = Number(FUZZ_RUNS ?? runs)
  let read = 0
  const property = fc.asyncProperty(inputs, async (input) => {
    if (await withoutHanging(() => judge(input))) read++
  })
  await fc.assert(property, { seed: Number(FUZZ_SEED), numRuns })
  expect(read / numRuns, 'the share of inputs that were read').toBeGreaterThan(0.01)
  expect(read / numRuns, 'the share of inputs that were read').toBeLessThan(0.99)
}

export async function withoutHanging(work) {
  const before = process.cpuUsage()
  const result = await work()
  expect(process.cpuUsage(before).user / 1e6, 'seconds of work').toBeLessThan(HANG_SECONDS)
  return result
}

/** What the runtime says of its own faults, which no refusal may pass on. */
const LEAKED = /call stack|Cannot (read|convert)|is not (a function|iterable)|Invalid (time|string|array)/

/** The result, or undefined for a refusal of this type whose message matches. Any other error is thrown on. */
export async function unlessRefused(type, message, work) {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof type) || !message.test(error.message) || LEAKED.test(error.message)) throw error
    return undefined
  }
}

/** Characters that readers tend to get wrong. */
export const ODD = [...'\0\t\n\r "\'\\%\x7f\xa0\u0301\u200c\u200f\u2028\ufeff\ufffd²½ß۵٫３😀', '\ud800']

const place = fc.noBias(fc.nat(100_000))

/** Sound texts with a few edits each: a stretch is cut, doubled or replaced by a piece, or the end is lost. */
export function mutated(texts, pieces, most = 3) {
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 3 }, fc.constantFrom(...ODD))
  const kind = fc.constantFrom('put', 'put', 'put', 'put', 'cut', 'cut', 'double', 'end')
  const edits = fc.array(fc.tuple(kind, place, fc.nat(3), piece), { maxLength: most })
  return fc.tuple(texts, edits).map(([text, all]) => all.reduce(edited, text))
}

function edited(text, [kind, place, length, piece]) {
  const at = place % (text.length + 1)
  if (kind === 'end') return text.slice(0, at)
  const middle = { put: piece, cut: '', double: text.slice(at, at + length).repeat(2) }[kind]
  return text.slice(0, at) + middle + text.slice(at + length)
}

/** Texts with a short run repeated to this length, on which a reader that takes quadratic time hangs. */
export function pumped(texts, pieces, length) {
  const run = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 }).map((all) => all.join(''))
  return fc
    .tuple(texts, place, run)
    .map(([text, at, one]) => edited(text, ['put', at, 0, one.repeat(length / one.length)]))
}

/** Sound bytes with a few bits turned, or with a stretch or the end lost. */
export function damaged(buffers) {
  const kind = fc.constantFrom('turn', 'turn', 'turn', 'turn', 'turn', 'turn', 'cut', 'end')
  const harms = fc.array(fc.tuple(kind, place, fc.nat(7)), { maxLength: 2 })
  return fc.tuple(buffers, harms).map(([bytes, all]) => all.reduce(harmed, Buffer.from(bytes)))
}

function harmed(bytes, [kind, place, bit]) {
  const at = place % (bytes.length || 1)
  if (kind === 'end') return bytes.subarray(0, at)
  if (kind === 'cut') return Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + bit + 1)])
  bytes[at] ^= 1 << bit
  return bytes
}

/** A decimal's exact value as `digits e exponent`, the same however it is spelt. */
export function exactly(decimal) {
  const [mantissa, power = 0] = decimal.toLowerCase().split('e')
  const [whole, fraction = ''] = mantissa.split('.')
  let [digits, exponent] = [BigInt(whole + fraction), BigInt(power) - BigInt(fraction.length)]
  for (; digits !== 0n && digits % 10n === 0n; exponent++) digits /= 10n
  return digits === 0n ? '0e0' : `${digits}e${exponent}`
}
