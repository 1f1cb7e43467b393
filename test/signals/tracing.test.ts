import { webhook } from 'evenkeel'
import { createServer } from 'evenkeel/server'
import { expect, onTestFinished, test } from 'vitest'
import { traceOf } from '#dist/engine/event/trace'
import { produce, topicOf } from '../support/kafka.js'
import { note, notesApp, send } from '../support/notes-app.mjs'
import { httpReceiver, SECRET } from '../support/receivers.js'
import { describeKafka, describeStores, kafkaStore, silent, start } from '../support/stores.js'

const parent = (digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`

/** Each note calls a webhook, and one of key `a` also publishes a further note. */
async function tracing(store) {
  const { url, calls } = await httpReceiver((_, count) => (count === 1 ? 500 : 200))
  const hook = webhook({ url, secret: SECRET, retry: { firstPauseMs: 1 } })
  const app = notesApp(
    ({ key, id, data: { n } }, { effect, publish }) => {
      effect('hook', id, n)
      if (key === 'a') publish(`after-${id}`, { type: 'Noted', subject: 'b', data: { n: n + 100 } })
    },
    { effects: { hook } },
  )
  const traces = () =>
    Object.fromEntries(
      calls
        .slice(1)
        .map(({ body, headers }) => [body, [headers.traceparent, headers.tracestate].join(' ').trim()]),
    )
  return { engine: await start(app, store), traces }
}

describeStores('A trace', (newStore) => {
  test("goes from an event, or its request, to its effects' retries and to the effects of what it publishes", async () => {
    const { engine, traces } = await tracing(await newStore())
    const server = await createServer(engine, { tokens: ['t'], logger: silent })
    onTestFinished(() => server.close())
    const events = [
      note(1, 'a', { traceparent: parent('1'), tracestate: 'shop=7' }),
      note(2),
      note(3, 'c', { tracestate: 'own=1' }),
    ]
    const headers = { authorization: 'Bearer t', traceparent: parent('2') }
    await server.inject({
      method: 'POST',
      url: '/v1/events',
      headers,
      body: events.map((event) => ({ specversion: '1.0', ...event })),
    })

    expect(await send(engine, note(2, 'a', { traceparent: parent('3') }), note(4, 'c'))).toEqual([
      'applied',
      'applied',
    ])
    const own = `${parent('1')} shop=7`
    await expect.poll(traces).toEqual({ 1: own, 101: own, 2: parent('2'), 102: parent('2'), 3: '', 4: '' })
  })
})

describeKafka('A trace on Kafka', () => {
  test("is also taken from a record's header", async () => {
    const store = await kafkaStore()
    const { traces } = await tracing(store)
    await produce(topicOf(store), [{ value: note(1), headers: { traceparent: parent('4') } }])
    await expect.poll(traces).toEqual({ 1: parent('4'), 101: parent('4') })
  })
})

test('a trace that the standard calls invalid is passed over, and so is a state that no header can carry', () => {
  const good = parent('a')
  for (const traceparent of [parent('0'), parent('A'), `ff${good.slice(2)}`, `${good}-more`, `${good}\n`, 7])
    expect(traceOf({ traceparent })).toBeUndefined()
  expect(traceOf({ traceparent: `01${good.slice(2)}-more` })).toBeDefined()
  for (const tracestate of ['a=چای', 'a=1\r\nhost: x', 'a'.repeat(513)])
    expect(traceOf({ traceparent: good, tracestate })).toEqual({ traceparent: good })
})
