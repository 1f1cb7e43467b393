import { expect, test } from 'vitest'
import { decide, note, notesApp, range, send, version, versionedApp } from '../support/notes-app.mjs'
import { describeStores, start } from '../support/stores.js'

describeStores('Finding', (newStore) => {
  test("a key's events gives each once and newest first, however its batches and the pages are cut", async () => {
    const engine = await start(notesApp(), await newStore())
    await send(engine, ...range(30).map((n) => note(n, n % 3 ? 'a' : 'b')))
    for (const n of range(16, 30)) await send(engine, note(n))
    const expected = range(46)
      .filter((n) => n % 3 || n >= 30)
      .reverse()
      .map((n) => `note-${n}`)

    for (const limit of [1, 7, 100]) {
      const ids = []
      for (
        let page = { before: undefined };
        page.before !== null;
        ids.push(...page.events.map(({ id }) => id))
      )
        page = await engine.find.key('notes', 'a', { before: page.before, limit })
      expect(ids).toEqual(expected)
    }
    expect(await engine.find.key('notes', 'c')).toEqual({ events: [], before: null, setAside: [] })
  })

  test('an event tells its outcome, its times and its bytes, and what else claimed its id', async () => {
    const engine = await start(versionedApp(), await newStore())
    const first = version(1, 'a', { time: '2026-01-01T00:00:00Z' })
    const [refused, early, stray] = [
      version(2, 'a', { data: { n: 2, refuse: 'no' } }),
      version(4),
      version(9),
    ]
    await send(engine, first, refused, early, stray)
    await send(engine, { ...first, data: { n: 99 } })

    const story = await engine.find.event(first)
    expect(story).toMatchObject({
      consumers: [
        {
          consumer: 'notes',
          status: 'applied',
          sighting: { key: 'a', version: 1, time: '2026-01-01T00:00:00.000Z' },
        },
      ],
      setAside: [{ kind: 'conflict', event: expect.stringContaining('"n":99') }],
    })
    expect(JSON.parse(story.consumers[0].sighting.event)).toMatchObject(first)
    expect((await engine.find.event(refused)).consumers).toMatchObject([
      { status: 'refused', sighting: { refusal: 'no' } },
    ])
    expect((await engine.find.event(early)).consumers).toMatchObject([
      { status: 'parked', reason: 'gap', sighting: { processedAt: null } },
    ])

    await decide(engine, 'skip')
    await decide(engine, 'discard')
    expect((await engine.find.event(early)).consumers).toMatchObject([
      { status: 'applied', sighting: { processedAt: expect.any(String) } },
    ])
    expect(await engine.find.event(stray)).toMatchObject({
      consumers: [{ reason: 'discarded', sighting: null }],
      setAside: [{ kind: 'discarded' }],
    })
    expect((await engine.find.key('notes', 'a')).setAside.map(({ kind }) => kind)).toEqual([
      'discarded',
      'conflict',
    ])
    expect(await engine.find.event({ source: '/test', id: 'never' })).toEqual({ consumers: [], setAside: [] })
  })
})
