import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { Heat } from '#dist/engine/worker/heat'
import {
  caughtUp,
  note,
  notesApp,
  notesStream,
  outcome,
  range,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { describeIn, start } from '../support/stores.js'

describeIn('kafka', 'Fairness', (newStore) => {
  test.each([1, 3])(
    'O4: a cold event passes the backlog of %i hot keys, which keep their order',
    async (hotKeys) => {
      let slow = true
      const app = notesApp(() => slow && sleep(2), { streams: [notesStream({ partitions: 1 })] })
      const engine = await start(app, { ...(await newStore()), consume: false })
      const keyOf = (n) => `hot${n % hotKeys}`
      await engine.publish(range(6000).map((n) => note(n, keyOf(n))))
      await engine.consume()
      expect(await send(engine, note(-1, 'cold'))).toEqual(['applied'])

      const status = await engine.status()
      expect((await seen(engine)).indexOf(-1)).toBeLessThan(2000)
      expect(status.lag).toBeGreaterThan(3000)
      expect(status.alerts).toEqual([])
      expect(status.hotKeys[0]).toMatchObject({ consumer: 'notes', key: expect.stringMatching(/^hot/) })
      expect(await engine.parked.list()).toMatchObject(Array(hotKeys).fill({ reason: 'throttled' }))
      expect(await outcome(engine, note(5999))).toBe('queued')
      expect(await engine.catchUp({ waitMs: 50 })).toBe(false)

      slow = false
      expect(await send(engine, note(6000, 'hot0'))).toEqual(['applied'])
      await caughtUp(engine)
      for (const key of range(hotKeys).map(keyOf))
        expect(await seen(engine, key)).toEqual(range(6001).filter((n) => keyOf(n) === key))
      expect(await engine.status()).toMatchObject({ lag: 0, parked: 0 })
    },
  )

  test('the busiest keys are named even when none is throttled', async () => {
    const engine = await start(notesApp(), await newStore())
    await send(engine, ...range(30).map((n) => note(n, n < 20 ? '__proto__' : n < 27 ? 'b' : `k${n}`)))
    expect((await engine.status()).hotKeys.slice(0, 2)).toEqual([
      { consumer: 'notes', key: '__proto__', handled: 20, waiting: 0 },
      { consumer: 'notes', key: 'b', handled: 7, waiting: 0 },
    ])
  })

  test('O5: thousands of parked keys stop nothing, and each still resumes', async () => {
    const engine = await start(versionedApp(), await newStore())
    const keys = range(5000).map((n) => `k${n}`)
    await send(engine, ...keys.map((key) => version(2, key)))
    expect(await send(engine, version(1), version(2), version(1, 'k4999'))).toEqual([
      'applied',
      'applied',
      'applied',
    ])
    expect(await seen(engine, 'k4999')).toEqual([1, 2])
    expect(await engine.status()).toMatchObject({ lag: 0, parked: 4999 })
  })

  test('large parked events are read a few at a time, and all apply', async () => {
    const engine = await start(versionedApp(), await newStore())
    const large = (v, key) => version(v, key, { data: { n: v, text: 'x'.repeat(250_000) } })
    for (const key of ['a', 'b']) await send(engine, ...range(40, 2).map((v) => large(v, key)))
    await send(engine, version(1, 'a'), version(1, 'b'))
    await caughtUp(engine)
    for (const key of ['a', 'b']) expect(await seen(engine, key)).toEqual(range(41, 1))
  })
})

test('a key is hot for the time that it takes, and never for cheap events or among many', () => {
  const hotAfter = (count, keys, ms) => {
    const heat = new Heat()
    for (const n of range(count)) heat.add([[{ key: `k${n % keys}` }, { ms }]])
    return heat.isHot('k0')
  }
  expect(hotAfter(100, 1, 2)).toBe(true)
  expect(hotAfter(2000, 20, 2)).toBe(true)
  expect(hotAfter(100_000, 1, 0.02)).toBe(false)
  expect(hotAfter(100_000, 100, 2)).toBe(false)
})
