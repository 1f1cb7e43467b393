import { expect, test } from 'vitest'
import { z } from 'zod'
import {
  caughtUp,
  decide,
  note,
  ONCE,
  outcome,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { appendRaw } from '../support/raw-log.js'
import { describeIn, start } from '../support/stores.js'

const tens = {
  from: 1,
  note: 'n was counted in tens',
  upcast: (data) => Object.assign(data, { units: data.tens * 10 }),
}
const renamed = { from: 2, note: 'units is now n, and means the same', upcast: ({ units }) => ({ n: units }) }

/** A store whose log holds these records, with nothing consumed yet. */
async function storeWith(newStore, records) {
  const store = await newStore()
  await (await start(versionedApp(), { ...store, consume: false })).stop()
  await appendRaw(store, 'notes', records)
  return store
}

describeIn('postgresql', 'A schema change', (newStore) => {
  test('upcasters lift each older dataversion, and the event stays as it was sent', async () => {
    const sent = []
    const app = versionedApp({ upcasters: { Noted: [tens, renamed] } }, ({ attributes }) =>
      sent.push(attributes.data),
    )
    const engine = await start(app, await newStore())
    const data = [{ tens: 1 }, { units: 20 }, { n: 30 }]
    await send(
      engine,
      ...data.map((data, index) =>
        version(index + 1, 'a', { data, dataversion: index ? index + 1 : undefined }),
      ),
    )
    expect(await seen(engine)).toEqual([10, 20, 30])
    expect(sent).toEqual(data)
    await expect(engine.publish([version(4, 'a', { dataversion: 4 })])).rejects.toThrow(/4 is newer than 3/)
    await expect(engine.publish([version(4, 'a', { data: 7, dataversion: 2 })])).rejects.toThrow(
      /data\.n.*lifted from dataversion 2/,
    )
  })

  test('an async upcaster is an error, not empty data', async () => {
    const upcasters = { Noted: [{ ...tens, upcast: async (data) => data }] }
    const engine = await start(versionedApp({ events: { Noted: z.object({}) }, upcasters }), await newStore())
    await expect(engine.publish([version(1)])).rejects.toThrow(/not a promise/)
  })

  test.each([
    [
      'an unknown type',
      { type: 'Renoted' },
      /"Renoted" is unknown/,
      { events: { Noted: z.any(), Renoted: z.any() } },
    ],
    [
      'a newer dataversion',
      { dataversion: 2 },
      /2 is newer than 1/,
      { upcasters: { Noted: [{ ...tens, upcast: (data) => data }] } },
    ],
    [
      'invalid data',
      { data: { n: '2' } },
      /data\.n/,
      { events: { Noted: z.object({ n: z.coerce.number() }) } },
    ],
  ])('%s parks its key until the code knows it', async (_, change, error, newer) => {
    const store = await storeWith(newStore, [
      version(1),
      version(2, 'a', change),
      version(3),
      version(1, 'b'),
    ])
    const old = await start(versionedApp({}, undefined, ONCE), store)
    await caughtUp(old)
    expect(await seen(old)).toEqual([1, 1])
    expect(await old.parked.list()).toMatchObject([
      { key: 'a', reason: 'failed', waiting: 2, error: expect.stringMatching(error) },
    ])
    await old.stop()

    const engine = await start(versionedApp(newer), store)
    await decide(engine, 'retry')
    expect(await seen(engine, 'a')).toEqual([1, 2, 3])
  })

  test('an ignored type is not checked or handled, and still uses up its version', async () => {
    const ignored = version(2, 'a', { type: 'Viewed', dataversion: 9 })
    const store = await storeWith(newStore, [
      version(3),
      ignored,
      note(7, 'a', { type: 'Viewed' }),
      version(1),
    ])
    const engine = await start(versionedApp({}, undefined, { ignore: ['Viewed'] }), store)
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([1, 3])
    const [{ entries }] = await engine.journal(engine.app.consumers[0])
    expect(entries.map((entry) => entry.ignored)).toEqual([true, false, true, false])
    expect(await engine.status()).toMatchObject({ parked: 0, alerts: [] })
  })

  test('a record that cannot be read is kept, bytes and all, and the partition goes on', async () => {
    const binary = Buffer.from([0xff, 0, 0xfe])
    const unversioned = version(2, 'a', { aggregateversion: undefined })
    const unreadable = [binary, Buffer.from('{"half":'), Buffer.alloc(0), version(1, 'a\0'), unversioned]
    const alerts = []
    const app = versionedApp({}, undefined, { onAlert: (alert) => alerts.push(alert) })
    const engine = await start(app, await storeWith(newStore, [...unreadable, version(1)]))
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([1])
    expect(await engine.setAside('dead-letter')).toMatchObject([
      { base64: binary.toString('base64'), error: expect.stringContaining('not UTF-8'), id: null },
      { event: '{"half":', error: expect.stringContaining('malformed JSON') },
      { event: '' },
      { error: expect.stringContaining('control character') },
      { id: 'a-2', error: expect.stringContaining('aggregateversion is required') },
    ])
    expect(await engine.status()).toMatchObject({
      lag: 0,
      alerts: [{ kind: 'dead-letter', count: 5 }],
      consumers: [{ deadLetters: 5 }],
    })
    await expect.poll(() => alerts).toMatchObject([{ kind: 'dead-letter', count: 5 }])

    expect(await outcome(engine, unversioned)).toBe('parked:dead-letter')
    expect(await send(engine, version(2))).toEqual(['applied'])
  })
})
