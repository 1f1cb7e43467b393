import { defineApp, defineConsumer } from 'evenkeel'
import { expect, test } from 'vitest'
import {
  caughtUp,
  decide,
  note,
  notesApp,
  notesStream,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { appendRaw } from '../support/raw-log.js'
import { describeIn, start } from '../support/stores.js'

const inMode = (mode, after = undefined) =>
  versionedApp({ partitions: 1 }, after, { mode, retry: { attempts: 1 } })
const found = async (engine) =>
  Object.fromEntries((await engine.status()).consumers[0].findings.map(({ kind, count }) => [kind, count]))

const untidy = [
  version(1),
  version(3),
  version(2),
  version(2),
  version(2, 'a', { data: { n: 20 } }),
  version(2, 'a', { id: 'copy' }),
  version(3, 'a', { id: 'other', data: { n: 30 } }),
  note(40),
  version(4, 'a', { id: undefined }),
  version(4, 'a', { id: undefined }),
]

describeIn('kafka', 'Gradual adoption', (newStore) => {
  test('observing applies all in log order, and counts what enforcing would have done', async () => {
    const engine = await start(inMode('observe'), await newStore())
    expect(await send(engine, ...untidy)).toEqual([...Array(8).fill('applied'), 'queued', 'queued'])
    expect(await seen(engine)).toEqual([1, 3, 2, 2, 20, 2, 30, 40, 4, 4])
    expect(await found(engine)).toEqual({
      gap: 1,
      repeat: 1,
      conflict: 1,
      stale: 2,
      reset: 1,
      'missing-version': 1,
      'missing-id': 2,
    })
    const status = await engine.status()
    expect(status).toMatchObject({ lag: 0, parked: 0, alerts: [], consumers: [{ mode: 'observe' }] })
    expect(status.consumers[0].findings).toContainEqual({
      stream: 'notes',
      kind: 'gap',
      count: 1,
      example: '"Noted" "a-3" from "/test" for "a"',
    })
  })

  test('deduplication alone drops repeats, and leaves the order as it comes', async () => {
    const engine = await start(inMode('deduplicate'), await newStore())
    await send(engine, ...untidy)
    expect(await seen(engine)).toEqual([1, 3, 2, 2, 30, 40, 4, 4])
    expect(await found(engine)).toMatchObject({ gap: 1, 'missing-id': 2 })
    expect((await engine.status()).consumers).toMatchObject([{ repeats: 1, conflicts: 1 }])
  })

  test('enforcing goes on from the versions and identities seen', async () => {
    const store = await newStore()
    const observing = await start(inMode('observe'), store)
    await send(observing, version(7), version(9))
    await send(observing, version(10), version(8))
    expect(await found(observing)).toEqual({ gap: 4 })
    await observing.stop()

    const engine = await start(inMode('enforce'), store)
    const results = await send(
      engine,
      version(12),
      version(9),
      version(11),
      version(6),
      version(10, 'a', { id: 'copy' }),
    )
    expect(results).toEqual(['applied', 'applied', 'applied', 'stale:passed-over', 'stale:duplicate-version'])
    expect(await seen(engine)).toEqual([7, 9, 10, 8, 11, 12])
    await expect(engine.publish([version(13, 'a', { id: undefined })])).rejects.toThrow(/id is required/)
  })

  test('going back to observing lets the keys that wait on versions go', async () => {
    const store = await newStore()
    const enforcing = await start(inMode('enforce'), store)
    await send(
      enforcing,
      version(1),
      version(5),
      version(3),
      version(1, 'a', { id: 'reset', data: { n: 10 } }),
    )
    await enforcing.stop()
    const engine = await start(inMode('observe'), store)
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([1, 3, 5, 10])
    expect((await engine.status()).parked).toBe(0)
  })

  test('a failure parks its key even while observing, repeats and records without an id included', async () => {
    let broken = true
    const engine = await start(
      inMode('observe', () => broken && Promise.reject(new Error('no'))),
      await newStore(),
    )
    await engine.publish(untidy)
    await caughtUp(engine)
    broken = false
    await decide(engine, 'retry')
    expect(await seen(engine)).toEqual([1, 3, 2, 2, 20, 2, 30, 40, 4, 4])
    expect(await found(engine)).toMatchObject({ gap: 1, repeat: 1, stale: 2, reset: 1 })
  })

  test('observing needs no handler, and then counts what is invalid too', async () => {
    const streams = [notesStream({ ordering: 'latest', by: 'occurred' })]
    const app = defineApp({ consumers: [defineConsumer({ name: 'notes', mode: 'observe', streams })] })
    const store = await newStore()
    await (await start(app, store)).stop()
    await appendRaw(store, 'notes', [
      note(1),
      note(2, 'a', { time: '2020-01-01T00:00:00Z' }),
      note(3, 'a', { type: 'New' }),
    ])
    const engine = await start(app, store)
    await caughtUp(engine)
    expect(await found(engine)).toEqual({ 'missing-time': 2, stale: 1, invalid: 1 })
    expect(await engine.status()).toMatchObject({ lag: 0, parked: 0 })
  })
})

test.each([
  [{ mode: 'watch' }, /must have the mode/],
  [{ mode: 'deduplicate', handle: undefined }, /needs either handle/],
  [{ Mode: 'observe' }, /unknown option Mode/],
  [{ onAlert: 'https://pager' }, /a function as onAlert/],
  [{ ignore: 'Viewed' }, /list of event types/],
  [{ retry: { tries: 3 } }, /retry.tries/],
  [{ retry: { attempts: 0 } }, /retry.attempts/],
])('a consumer defined with %j is refused', (options, message) => {
  expect(() => notesApp(undefined, options)).toThrow(message)
})
