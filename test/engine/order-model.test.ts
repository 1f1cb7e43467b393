// Seeded properties: first of the pure plan against a naive model, then of whole engines on real stores.

import { setTimeout as sleep } from 'node:timers/promises'
import { refuse, startEngine } from 'evenkeel'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { plan } from '#dist/engine/ordering/plan'
import { compareVersions, versionName } from '#dist/engine/ordering/version'
import { range, seen, version, versionedApp } from '../support/notes-app.mjs'
import { describeStores, embeddedStore, silent } from '../support/stores.js'

const seed = 2026

/** One key's fate by the rules as written, with no regard for cost. It stops at a reset. */
function model(arrivals) {
  const fates = new Map()
  const [applied, everParked] = [[], new Set()]
  let [epoch, last, parked] = [0, 0, []]
  const isNext = (event) =>
    event.epoch === epoch ? event.v === last + 1 : event.epoch > epoch && event.v === 1
  const isBehind = (event) => event.epoch < epoch || (event.epoch === epoch && event.v <= last)
  for (const event of arrivals) {
    const twin = [...applied, ...parked].find((other) => other.epoch === event.epoch && other.v === event.v)
    if (twin && twin.content !== event.content)
      return { applied, everParked, fates: fates.set(event, 'reset') }
    if (twin) {
      fates.set(event, 'duplicate-version')
      continue
    }
    if (!isNext(event) && !isBehind(event)) everParked.add(event)
    parked.push(event)
    for (let next = parked.find(isNext); next; next = parked.find(isNext)) {
      applied.push(next)
      ;[epoch, last] = [next.epoch, next.v]
    }
    for (const waiting of parked)
      fates.set(waiting, applied.includes(waiting) ? 'apply' : isBehind(waiting) ? 'passed-over' : 'gap')
    parked = parked.filter((waiting) => !isBehind(waiting))
  }
  return { applied, everParked, fates }
}

const orderable = (event) => ({
  ...event,
  fingerprint: `content ${event.content}`,
  version: { epoch: BigInt(event.epoch), number: BigInt(event.v) },
})
const histories = (epoch, content) =>
  fc
    .array(fc.record({ epoch, v: fc.integer({ min: 1, max: 8 }), content }), { maxLength: 30, size: 'max' })
    .map((events) => events.map(orderable))
const rarely = (most) =>
  fc.oneof({ weight: 12, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: fc.nat(most) })

test('a plan gives each event its fate by the rules, however it is cut short and however little is loaded', () => {
  const cuts = fc.infiniteStream(fc.tuple(...range(3).map(() => fc.integer({ min: 1, max: 6 }))))
  const property = fc.property(histories(rarely(2), rarely(1)), cuts, (arrivals, cuts) => {
    const [fates, applied] = [new Map(), []]
    let cursor = {}
    while (![...fates.values()].includes('reset')) {
      const [loaded, offered, carriedOut] = cuts.next().value
      const early = arrivals
        .filter((event) => fates.get(event) === 'gap')
        .sort((a, b) => compareVersions(a.version, b.version))
      const backlog = arrivals.filter((event) => !fates.has(event))
      const taken = new Map(
        [...applied, ...early].map((event) => [versionName(event.version), event.fingerprint]),
      )
      const state = { cursor, early: early.slice(0, loaded), moreEarly: early.length > loaded, taken }
      const { steps } = plan(
        { ordering: 'version', anyStart: false, enforce: true },
        state,
        backlog.slice(0, offered),
      )
      if (steps.length === 0) break
      for (const step of steps.slice(0, carriedOut)) {
        fates.set(step.event, step.verdict)
        if (step.verdict === 'apply') applied.push(step.event)
        cursor = step.cursor
      }
    }
    const expected = model(arrivals)
    expect(applied).toEqual(expected.applied)
    expect(arrivals.map((event) => fates.get(event))).toEqual(
      arrivals.map((event) => expected.fates.get(event)),
    )
  })
  fc.assert(property, { seed, numRuns: 3000 })
})

test('within an epoch, observing finds exactly the events that enforcing would park or call stale', () => {
  const property = fc.property(histories(fc.constant(0), fc.constant(0)), (arrivals) => {
    const state = { cursor: {}, early: [], moreEarly: false, taken: new Map() }
    const { steps } = plan({ ordering: 'version', anyStart: false, enforce: false }, state, arrivals)
    const { everParked, fates } = model(arrivals)
    expect(steps.map(({ finding }) => finding)).toEqual(
      arrivals.map((event) =>
        everParked.has(event) ? 'gap' : fates.get(event) === 'apply' ? undefined : 'stale',
      ),
    )
  })
  fc.assert(property, { seed, numRuns: 1000 })
})

const KEYS = 40
const VERSIONS = 12

/** What the network and the handler do to one event. A lower `at` is sent earlier. */
const fate = fc.record({
  delivery: fc.constantFrom(...Array(25).fill('on time'), 'restored', 'restored', 'lost'),
  at: fc.array(fc.nat(10_000), { minLength: 1, maxLength: 3 }),
  copied: fc.constantFrom(...Array(9).fill(false), true),
  handler: fc.constantFrom(
    ...Array(60).fill('fine'),
    ...Array(6).fill('flaky'),
    'refuses',
    'refuses',
    'slow',
    'broken',
  ),
})

describeStores('Events that are shuffled, repeated, dropped and restored', (newStore) => {
  // Each restart of the embedded database takes a second or two.
  test.each(newStore === embeddedStore ? [2] : [1, 2, 3])(
    'reach a failing handler in order, across restarts (seed %i)',
    async (seed) => {
      const fates = fc.sample(fate, { seed, numRuns: KEYS * VERSIONS, unbiased: true })
      const events = fates.map((fate, index) => ({
        ...fate,
        key: `k${index % KEYS}`,
        v: Math.floor(index / KEYS) + 1,
      }))
      const eventOf = (key, v) => events[(v - 1) * KEYS + Number(key.slice(1))]

      const disorder = []
      const calls = new Map()
      const app = versionedApp({}, undefined, {
        retry: { attempts: 4, firstPauseMs: 1 },
        async handle({ key, version: v }, { sql }) {
          // What the handler sees of its key, at every call, also in those that are rolled back.
          const before = (await sql`select n from seen where key = ${key} order by turn`).map(({ n }) => n)
          if (before.join() !== range(v - 1, 1).join()) disorder.push({ key, v, before })
          await sql`insert into seen (key, n) values (${key}, ${v})`
          const event = eventOf(key, v)
          const call = calls.set(event, (calls.get(event) ?? 0) + 1).get(event)
          if (event.handler === 'broken' || (event.handler === 'flaky' && call <= 2))
            throw new Error(event.handler)
          if (event.handler === 'slow' && call === 1) await sleep(320)
          if (event.handler === 'refuses') return refuse('no')
        },
      })

      const store = await newStore()
      const open = () => startEngine(app, { ...store, logger: silent })
      const engines = await Promise.all(range(store.database ? 2 : 1).map(open))
      const sent = []
      try {
        for (const delivery of ['on time', 'restored']) {
          const records = events
            .filter((event) => event.delivery === delivery)
            .flatMap(({ key, v, at, copied }) =>
              at.map((at, nth) => ({
                at,
                record: version(v, key, copied && nth === 1 ? { id: `${key}-${v}-copy` } : {}),
              })),
            )
            .sort((a, b) => a.at - b.at)
            .map(({ record }) => record)
          for (let part = 0; part * 40 < records.length; part++) {
            await engines[part % engines.length].publish(records.slice(part * 40, part * 40 + 40))
            if (part % 7 !== 0) continue
            await engines[0].stop()
            engines[0] = await open()
          }
          sent.push(...records)
        }
        const [engine] = engines
        const busy = async () =>
          (await engine.status()).lag +
          (await engine.parked.list()).filter(({ retryAt, reason }) => retryAt || reason === 'throttled')
            .length
        await expect.poll(busy).toBe(0)
        expect(disorder).toEqual([])

        const parked = await engine.parked.list()
        const results = await engine.publish(sent, { waitMs: 60_000 })
        for (const key of range(KEYS).map((n) => `k${n}`)) {
          const history = range(VERSIONS, 1).map((v) => eventOf(key, v))
          const stop = history.find(({ delivery, handler }) => delivery === 'lost' || handler === 'broken')
          expect(await seen(engine, key)).toEqual(range(stop ? stop.v - 1 : VERSIONS, 1))

          const reason = stop?.delivery === 'lost' ? 'gap' : 'failed'
          const statuses = new Map(
            results.filter(({ id }) => id.startsWith(`${key}-`)).map(({ id, status }) => [id, status]),
          )
          for (const { v, handler } of history.filter(({ delivery }) => delivery !== 'lost')) {
            const counted = [`${key}-${v}`, `${key}-${v}-copy`]
              .map((id) => statuses.get(id))
              .filter((status) => status && status !== 'stale')
            if (stop && v >= stop.v) expect(new Set(counted)).toEqual(new Set(['parked']))
            else {
              // A copy that came after a failure waits behind it, and is found stale only in its turn.
              const settled = counted.filter((status) => status !== 'parked' || reason !== 'failed')
              expect(settled).toEqual([handler === 'refuses' ? 'refused' : 'applied'])
            }
          }
          const waiting = [...statuses.values()].filter((status) => status === 'parked').length
          expect(parked.filter((queue) => queue.key === key)).toMatchObject(
            waiting > 0 ? [{ reason, waiting }] : [],
          )
        }
        expect(new Set(results.map(({ status }) => status))).toEqual(
          new Set(['applied', 'refused', 'parked', 'stale']),
        )
        expect(new Set(parked.map(({ reason }) => reason))).toEqual(new Set(['gap', 'failed']))
      } finally {
        await Promise.all(engines.map((engine) => engine.stop()))
      }
    },
  )
})
