import { createParser } from 'eventsource-parser'
import { expect, onTestFinished } from 'vitest'
import { TOKEN } from './processes.js'
import { figuresOf } from './retail.js'

/** An open feed that keeps what it is sent. */
export async function openFeed({ url }, { query = '', token = TOKEN, after = undefined } = {}) {
  const closing = new AbortController()
  const response = await fetch(`${url}/v1/changes?${query}`, {
    headers: { authorization: `Bearer ${token}`, ...(after !== undefined && { 'last-event-id': after }) },
    signal: closing.signal,
  })
  expect(response.headers.get('content-type')).toMatch(/^text\/event-stream/)
  const events = []
  const parser = createParser({ onEvent: ({ id, data }) => events.push({ id, ...JSON.parse(data) }) })
  const ended = (async () => {
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text)
  })().catch(() => {})
  const close = () => closing.abort()
  onTestFinished(close)

  /** The last of each level, by `SKU BRANCH`. */
  const latest = () =>
    Object.fromEntries(events.map((level) => [`${level.sku} ${level.branch}`, figuresOf(level)]))
  return { events, latest, ended, close, shows: (levels) => expect.poll(latest).toEqual(levels) }
}
