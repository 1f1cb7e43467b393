import pg from 'pg'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { query } from '../../scripts/postgres.js'
import {
  caughtUp,
  decide,
  note,
  notesApp,
  notesStream,
  ONCE,
  outcome,
  range,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { describeIn, describePostgres, gate, postgresStore, start } from '../support/stores.js'

const failOn =
  (...numbers) =>
  ({ data }) =>
    numbers.includes(data.n) && Promise.reject(new Error('no'))
const signed = { consumer: 'notes', by: 'test' }

describeIn('postgresql', 'Recovery', (newStore) => {
  test('a gap that ages is told once to the log and the callback, and is in the status until it closes', async () => {
    const [alerts, logged] = [[], []]
    const logger = { info() {}, warn() {}, error: (fields) => logged.push(fields) }
    const app = versionedApp({ gaps: { alertAfterMs: 50 } }, undefined, {
      onAlert: (alert) => alerts.push(alert),
    })
    const engine = await start(app, { ...(await newStore()), logger })
    await send(engine, version(1), version(4))
    const alert = {
      consumer: 'notes',
      kind: 'gap',
      subject: 'a',
      message: expect.stringContaining('versions 2 to 3'),
    }
    await expect.poll(() => alerts).toMatchObject([alert])
    expect(logged).toMatchObject([{ kind: 'gap', subject: 'a' }])
    expect((await engine.status()).alerts).toMatchObject([alert])

    // More events behind the same gap are no new alert. Another key's gap is.
    await send(engine, version(5), version(2, 'b'))
    await expect.poll(() => alerts.map(({ subject }) => subject)).toEqual(['a', 'b'])
    await send(engine, version(2), version(3), version(1, 'b'))
    expect((await engine.status()).alerts).toEqual([])
  })

  test('a mass of gaps makes a bounded number of alerts', async () => {
    const engine = await start(versionedApp({ gaps: { alertAfterMs: 0 } }), await newStore())
    await send(engine, ...range(300).map((n) => version(2, `k${n}`)))
    const { alerts } = await engine.status()
    expect(alerts).toHaveLength(21)
    expect(alerts.at(-1)).toMatchObject({ kind: 'gap', count: 280 })
  })

  test('the producer is asked for what is missing, again if that fails, and may answer by publishing', async () => {
    const asked = []
    async function ask(gap) {
      if (asked.push(gap) === 1) throw new Error('the producer is down')
      await engine.publish(range(gap.to - gap.from + 1, gap.from).map((v) => version(v, gap.key)))
    }
    const engine = await start(versionedApp({ gaps: { ask, askEveryMs: 10 } }), await newStore())
    await engine.publish([version(1), version(4), version(6)])
    await expect.poll(() => seen(engine)).toEqual(range(6, 1))
    expect(asked[0]).toEqual({ consumer: 'notes', stream: 'notes', key: 'a', epoch: 0, from: 2, to: 3 })
    expect(asked.at(-1)).toMatchObject({ from: 5, to: 5 })
  })

  test('a policy skips a gap after its time, on record, and the late version is kept and alerted', async () => {
    const alerts = []
    const app = versionedApp({ gaps: { skipAfterMs: 50 } }, undefined, {
      onAlert: (alert) => alerts.push(alert),
    })
    const engine = await start(app, await newStore())
    await engine.publish([version(1), version(3), version(6)])
    await expect.poll(() => seen(engine)).toEqual([1, 3, 6])
    expect(await engine.parked.decisions()).toMatchObject([
      { action: 'skip', by: 'policy', detail: 'Skipped versions 4 to 5.' },
      { action: 'skip', by: 'policy', detail: 'Skipped version 2.' },
    ])
    expect(await send(engine, version(2))).toEqual(['stale:passed-over'])
    await expect
      .poll(() => alerts)
      .toMatchObject([{ kind: 'stale', message: expect.stringContaining('"a-2"') }])
    const [{ versions }] = await engine.parked.show('notes', 'a')
    expect(versions.map(({ state, from }) => `${state} ${from}`)).toEqual([
      'applied 1',
      'skipped 2',
      'applied 3',
      'skipped 4',
      'applied 6',
    ])
  })

  test('discarding a failed version uses it up, and discarding an early one does not', async () => {
    const engine = await start(versionedApp({}, failOn(2), ONCE), await newStore())
    await send(engine, version(1), version(2), version(3), version(99, 'a', { id: 'typo' }))
    const [shown] = await engine.parked.show('notes', 'a')
    expect(shown).toMatchObject({
      parked: { reason: 'failed', error: 'no' },
      events: [{ version: 2 }, { version: 3 }, { version: 99 }],
    })
    expect(JSON.parse(shown.headEvent)).toMatchObject(version(2))

    const { parked } = await decide(engine, 'discard', 'a', { note: 'bad \0 data', waitMs: 60_000 })
    expect(parked).toMatchObject([{ reason: 'gap', head: { id: 'typo' } }])
    await decide(engine, 'discard')
    expect(await send(engine, version(4), version(2))).toEqual(['applied', 'refused:discarded'])
    expect(await seen(engine)).toEqual([1, 3, 4])
    expect(await engine.parked.decisions({ key: 'a' })).toMatchObject([
      { reason: 'gap', note: null },
      {
        action: 'discard',
        reason: 'failed',
        by: 'test',
        note: 'bad \uFFFD data',
        detail: expect.stringContaining('"a-2"'),
      },
    ])
    expect(await engine.setAside('discarded')).toMatchObject([{ error: 'no' }, { error: null }])
    expect(await engine.status()).toMatchObject({ parked: 0, alerts: [], consumers: [{ discarded: 2 }] })
  })

  test('an action that does not fit says why, and does nothing', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(2))
    const refusals = [
      ['accept-reset', {}, 'wrong-action', /parked as gap, which takes retry, skip, discard/],
      ['discard', { id: 'other' }, 'wrong-action', /head event "a-2"/],
      ['skip', { key: 'b' }, 'not-parked', /"b"/],
      ['skip', { consumer: 'other' }, 'unknown-consumer', /only notes/],
      ['skip', { by: '' }, 'invalid-option', /who decides/],
      ['drop', {}, 'invalid-option', /action must be one of/],
    ]
    for (const [action, more, code, message] of refusals)
      await expect(decide(engine, action, 'a', more)).rejects.toMatchObject({
        code,
        message: expect.stringMatching(message),
      })
    expect(await engine.parked.decisions()).toEqual([])
    await expect(engine.parked.list({ reason: 'faild' })).rejects.toThrow(/reason must be one of/)
    await expect(engine.setAside('conflicts')).rejects.toThrow(/kind must be one of/)

    const { parked } = await decide(engine, 'retry', 'a', { waitMs: 60_000 })
    expect(parked).toMatchObject([{ reason: 'gap', waiting: 1 }])
  })

  test('a key that is parked in two streams needs one named for a discard', async () => {
    const other = notesStream({ name: 'other', events: { Other: z.object({ n: z.number() }) } })
    const app = notesApp(failOn(1, 2), { ...ONCE, streams: [notesStream(), other] })
    const engine = await start(app, await newStore())
    await send(engine, note(1), note(2, 'a', { type: 'Other' }))
    await expect(decide(engine, 'discard')).rejects.toThrow(/notes and other, so name one/)
    await decide(engine, 'discard', 'a', { stream: 'other' })
    expect([await outcome(engine, note(1)), await outcome(engine, note(2))]).toEqual([
      'parked:failed',
      'refused:discarded',
    ])
  })

  test('a listed key is found although its stream would change it again', async () => {
    const engine = await start(
      versionedApp({ normalizeKey: (subject) => subject.slice(1) }),
      await newStore(),
    )
    await send(engine, version(2, '#abc'), version(2, '#bc'))
    await decide(engine, 'skip', 'abc')
    expect(await engine.parked.list()).toMatchObject([{ key: 'bc' }])
  })

  test('in bulk, each key gets the action once, however many there are and however they are spelt', async () => {
    const app = versionedApp({ normalizeKey: (key) => key.toLowerCase() }, failOn(1), ONCE)
    const engine = await start(app, await newStore())
    const keys = range(1100).map((n) => `k${n}`)
    await send(engine, ...keys.flatMap((key) => [version(2, key), version(4, key)]), version(1, 'bad'))

    expect(await engine.parked.decideMany('skip', { ...signed, all: true })).toEqual({
      decided: 1100,
      untouched: [],
    })
    await caughtUp(engine)
    expect(await seen(engine)).toEqual(Array(1100).fill(2))

    const named = await engine.parked.decideMany('skip', {
      ...signed,
      keys: ['K1', 'k1', 'k2', 'bad', 'none'],
    })
    expect(named).toEqual({ decided: 2, untouched: ['bad', 'none'] })
    await expect(engine.parked.decideMany('discard', { ...signed, all: true })).rejects.toThrow(
      /give the reason/,
    )
    await expect(engine.parked.decideMany('skip', signed)).rejects.toThrow(/either keys/)
    expect(
      await engine.parked.decideMany('discard', { ...signed, all: true, reason: 'failed' }),
    ).toMatchObject({ decided: 1 })
    await caughtUp(engine)

    const page = await engine.parked.list({ limit: 1000 })
    const rest = await engine.parked.list({ after: page.at(-1), reason: 'gap' })
    expect([...page, ...rest].map(({ key }) => key)).toEqual(
      keys.filter((key) => key !== 'k1' && key !== 'k2').sort(),
    )
  })
})

describePostgres('A discard', () => {
  test('drops the head that it saw, although a new event of the key comes in between', async () => {
    const { database } = await postgresStore()
    const engine = await start(versionedApp(), { database })
    await send(engine, version(1), version(99))
    const holder = new pg.Client(database)
    await holder.connect()
    const blocked = async () =>
      (
        await query(
          database,
          "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
        )
      ).length

    // A decision reads this table after it has looked at the queue, and a batch for a busy key does not.
    await holder.query('begin; lock evenkeel.versions')
    const deciding = decide(engine, 'discard')
    await expect.poll(blocked).toBe(1)
    await engine.publish([version(2)])
    await expect
      .poll(async () => (await blocked()) === 2 || (await engine.parked.list())[0].waiting === 2)
      .toBe(true)
    await holder.end()
    await deciding

    expect([await seen(engine), await outcome(engine, version(99))]).toEqual([[1, 2], 'refused:discarded'])
    expect(await engine.parked.list()).toEqual([])
  })

  test('uses up the version of an event that failed before its stream was ordered by version', async () => {
    const store = await postgresStore()
    const before = await start(notesApp(failOn(1), ONCE), store)
    await send(before, version(1), version(2))
    expect((await before.parked.show('notes', 'a'))[0].versions).toEqual([])
    await before.stop()
    const engine = await start(versionedApp(), store)
    await decide(engine, 'discard')
    expect(await seen(engine)).toEqual([2])
  })
})

describePostgres('A policy that skips', () => {
  test('waits until all that was ingested by then has been read', async () => {
    const [entered, release] = [gate(), gate()]
    const hold = ({ key }) => key === 'slow' && (entered.open() ?? release.opened)
    const store = await postgresStore()
    const before = await start(versionedApp({ partitions: 1 }), store)
    await send(before, version(2))
    await before.stop()

    // The missing version lies behind a slow batch. A gap in another stream shows that the policies are at work.
    const gaps = { skipAfterMs: 0 }
    const other = notesStream({
      name: 'other',
      ordering: 'version',
      partitions: 1,
      gaps,
      events: { Other: z.object({ n: z.number() }) },
    })
    const app = notesApp(hold, {
      streams: [notesStream({ ordering: 'version', gaps }), other],
      timeoutMs: 100_000,
    })
    const engine = await start(app, { ...store, consume: false })
    await engine.publish([version(1, 'slow'), ...range(100).map((n) => version(1, `k${n}`)), version(1)])
    await engine.consume()
    await entered.opened
    for (const key of ['x', 'y']) {
      await engine.publish([version(2, key, { type: 'Other' })])
      await expect.poll(() => seen(engine, key)).toEqual([2])
    }
    expect(await engine.parked.decisions({ key: 'a' })).toEqual([])
    release.open()
    await expect.poll(() => seen(engine, 'a')).toEqual([1, 2])
  })
})
