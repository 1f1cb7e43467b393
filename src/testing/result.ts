// What a run comes to, and how that is held against what was expected.

import { AssertionError } from 'node:assert'
import { isDeepStrictEqual } from 'node:util'
import { type CloudEvent, exactJson } from '../engine/event/cloud-event.js'
import { canonicalJson } from '../engine/event/json.js'
import { invalidOption } from '../engine/options.js'

/** A CloudEvent. Its `source` defaults to `/test`, and its `id` to its place in the list, from 1. */
export type TestEvent = Partial<CloudEvent> & Pick<CloudEvent, 'type' | 'subject'>

type Fields = Record<string, unknown>

/** Plain JSON. Saved to a file, it is a fixture. */
export interface Result {
  /** When every event was ingested. */
  now: string
  events: CloudEvent[]
  /** For each event, its status and any reason: `applied`, `refused:sold-out`, `parked:gap`. */
  outcomes: string[]
  /** By `CONSUMER.TABLE`, or by `SCHEMA.TABLE` for a table that no consumer owns. */
  rows: Record<string, Fields[]>
  /** In the order queued. `key` is that of the event behind it, and `at` is there if it is held back. */
  effects: { name: string; businessKey: string; key: string | null; payload: unknown; at?: string }[]
  /** The events that handlers published. One that is held back has `at`, and has not been delivered. */
  published: (CloudEvent & { at?: string })[]
  parked: { consumer: string; stream: string; key: string; reason: string; error: string | null }[]
}

/** Only what is named is compared: these parts, these tables, and of each row or effect these fields. */
export interface Expected {
  outcomes?: readonly string[]
  /** In any order. */
  rows?: Record<string, readonly Fields[]>
  effects?: readonly Partial<Result['effects'][number]>[]
  published?: readonly Fields[]
  /** In any order. Without it, no key may be parked as `failed`. */
  parked?: readonly Partial<Result['parked'][number]>[]
}

export interface Case extends Expected {
  events: readonly TestEvent[]
  /** When the events are ingested. Default: when the tester started. */
  now?: string | Date
}

export function assertExpected(result: Result, given: Expected): void {
  const { outcomes, rows = {}, effects, published, parked } = asJson(given)
  if (parked) assertSame('The parked keys', ...inAnyOrder(result.parked, parked))
  else assertNoFailure(result)
  if (outcomes) assertSame('The outcomes', result.outcomes, outcomes)
  for (const [table, expected] of Object.entries(rows)) {
    if (!Object.hasOwn(result.rows, table))
      fail(`There is no table ${table}, only ${Object.keys(result.rows).join(', ')}.`)
    assertSame(`The rows of ${table}`, ...inAnyOrder(result.rows[table] ?? [], expected))
  }
  if (effects) assertSame('The effects', ...inOrder(result.effects, effects))
  if (published) assertSame('The published events', ...inOrder(result.published, published))
}

function asJson({ rows, ...lists }: Expected): Expected {
  for (const [name, items] of [...Object.entries(lists), ...Object.entries(rows ?? {})]) {
    if (!Array.isArray(items)) throw invalidOption(`A case needs a list as ${name}.`)
    // JSON would leave it out, and so nothing would be compared.
    const [field] = items.flatMap((item) =>
      Object.keys(Object(item)).filter((key) => item[key] === undefined),
    )
    if (field)
      throw invalidOption(`A case expects undefined as ${field} in ${name}. For no value, expect null.`)
  }
  return JSON.parse(exactJson({ rows, ...lists }) as string)
}

/** Or a check of the handler would pass without having called it. */
export function assertHandled(result: Result): void {
  assertNoFailure(result)
  if (result.outcomes.some((outcome) => /^(applied|refused)/.test(outcome))) return
  fail(`No event reached a handler. Their outcomes: ${[...new Set(result.outcomes)].join(', ') || 'none'}.`)
}

export function assertNoFailure({ parked }: Result): void {
  const failed = parked.find(({ reason }) => reason === 'failed')
  if (failed) fail(`Consumer ${failed.consumer} failed on key ${JSON.stringify(failed.key)}: ${failed.error}`)
}

/** The message names only the items that differ. A test runner shows the rest from `actual` and `expected`. */
export function assertSame(what: string, actual: readonly unknown[], expected: readonly unknown[]): void {
  if (isDeepStrictEqual(actual, expected)) return
  const [missing, extra] = [surplus(expected, actual), surplus(actual, expected)]
  const reordered = missing.length + extra.length === 0
  const listed = (label: string, items: readonly unknown[]) =>
    items.slice(0, 10).map((item) => `\n  ${label} ${JSON.stringify(item)}`)
  const lines = [
    ...listed('expected', reordered ? expected : missing),
    ...listed('found   ', reordered ? actual : extra),
  ]
  const message = `${what} ${reordered ? 'are in another order' : 'differ'}:${lines.join('')}`
  throw new AssertionError({ message, actual, expected })
}

export function fail(message: string): never {
  throw new AssertionError({ message })
}

export function sorted<Item>(items: readonly Item[]): Item[] {
  return items
    .map((item) => ({ item, text: textOf(item) }))
    .sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text))
    .map(({ item }) => item)
}

function textOf(item: unknown): string {
  return canonicalJson(item, Number.NEGATIVE_INFINITY)
}

type Pair = [actual: readonly object[], expected: readonly object[]]

/** An item with only the fields that another has. */
function narrowed(item: object, like: object = item): object {
  return Object.fromEntries(Object.entries(item).filter(([name]) => Object.hasOwn(like, name)))
}

function inOrder(items: readonly object[], expected: readonly object[]): Pair {
  return [items.map((item, index) => narrowed(item, expected[index])), expected]
}

function inAnyOrder(items: readonly object[], expected: readonly object[]): Pair {
  const fields = new Set(expected.map((item) => Object.keys(item).sort().join(', ')))
  if (fields.size > 1)
    throw invalidOption(
      `Items that may come in any order must all name the same fields, not: ${[...fields].join('; ')}.`,
    )
  return [sorted(items.map((item) => narrowed(item, expected[0]))), sorted(expected)]
}

function surplus(items: readonly unknown[], others: readonly unknown[]): unknown[] {
  const left = new Map<string, number>()
  for (const text of others.map(textOf)) left.set(text, (left.get(text) ?? 0) + 1)
  return items.filter((item) => {
    const count = left.get(textOf(item)) ?? 0
    left.set(textOf(item), count - 1)
    return count <= 0
  })
}
