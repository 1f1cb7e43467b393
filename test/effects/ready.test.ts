import { createHmac } from 'node:crypto'
import { email, webhook } from 'evenkeel'
import { expect, test } from 'vitest'
import { pauseAfter, retryAfterMs } from '#dist/engine/effects/backoff'
import { note, notesApp, send } from '../support/notes-app.mjs'
import { evenkeel, flags, node, ROOT, serve } from '../support/processes.js'
import { httpReceiver, SECRET, smtpReceiver } from '../support/receivers.js'
import { WAIT } from '../support/retail.js'
import { anyStore, start } from '../support/stores.js'

const retry = { firstPauseMs: 5, longestPauseMs: 20 }
const sending = (out) =>
  notesApp(({ data }, { effect }) => effect('out', `n${data.n}`, data.payload ?? data), { effects: { out } })
const failed = async (engine) =>
  (await engine.effects.list({ state: 'failed' })).map(({ key, error }) => `${key}: ${error}`).sort()

test('a webhook is signed, keeps its id, waits as Retry-After says, follows no redirect and gives up at 410', async () => {
  const answers = [[302, { location: '/elsewhere' }], 500, [429, { 'retry-after': '1' }], 204, 410]
  const { url, calls } = await httpReceiver((_, count) => answers[count - 1])
  const engine = await start(sending(webhook({ url, secret: SECRET, retry })), await anyStore())
  await send(engine, note(1, 'a', { data: { n: 1, name: 'چای' } }), note(2))
  await expect.poll(() => failed(engine)).toEqual(['a: The receiver answered 410.'])

  expect(calls.map(({ method, body }) => `${method} ${body.n}`)).toEqual([
    ...Array(4).fill('POST 1'),
    'POST 2',
  ])
  expect(new Set(calls.slice(0, 4).map(({ id }) => id)).size).toBe(1)
  expect(calls[4].id).not.toBe(calls[0].id)
  expect(calls[3].at - calls[2].at).toBeGreaterThanOrEqual(1000)
  for (const { id, raw, headers } of calls) {
    const signed = createHmac('sha256', Buffer.from(SECRET.slice(6), 'base64')).update(
      `${id}.${headers['webhook-timestamp']}.${raw}`,
    )
    expect(headers['webhook-signature']).toBe(`v1,${signed.digest('base64')}`)
  }
})

test('pauses double up to a limit, and what a receiver asks for can only lengthen them, up to a day', () => {
  const policy = { attempts: 5, firstPauseMs: 1000, longestPauseMs: 5000 }
  expect([1, 2, 3, 4, 5].map((attempt) => pauseAfter(attempt, null, policy))).toEqual([
    1000,
    2000,
    4000,
    5000,
    undefined,
  ])
  const now = Date.parse('2027-01-01T00:00:00Z')
  const asked = [
    '30',
    'Fri, 01 Jan 2027 00:02:00 GMT',
    'Thu, 31 Dec 2026 00:00:00 GMT',
    'soon',
    '9'.repeat(400),
    null,
  ]
  expect(asked.map((header) => pauseAfter(1, { retryAfterMs: retryAfterMs(header, now) }, policy))).toEqual([
    30_000, 120_000, 1000, 1000, 86_400_000, 1000,
  ])
})

test('an email goes to one address with its text as text, is tried again after a 4xx, and fails at a 5xx', async () => {
  let greylisted = false
  const { url, mails } = await smtpReceiver((address) => {
    if (address.startsWith('gone')) return 550
    if (address.startsWith('grey') && !greylisted) {
      greylisted = true
      return 451
    }
  })
  const engine = await start(
    sending(email({ url, from: 'Shop <shop@example.com>', retry })),
    await anyStore(),
  )
  const mail = (n, key, payload) =>
    note(n, key, {
      data: { n, payload: { to: `${key}@example.com`, subject: 'Hello', text: 'Hi', ...payload } },
    })
  await send(
    engine,
    mail(1, 'grey', { subject: 'Hello\r\nBcc: other@example.com' }),
    mail(2, 'gone'),
    mail(3, 'file', { text: { path: 'notes.txt' } }),
  )
  await expect
    .poll(() => failed(engine))
    .toEqual([expect.stringMatching(/^file: .*needs strings/), expect.stringMatching(/^gone: .*550/)])
  await expect
    .poll(() => mails)
    .toMatchObject([{ to: ['grey@example.com'], id: expect.stringMatching(/^<[0-9a-f]{32}@example\.com>$/) }])
  expect(mails[0].raw).not.toMatch(/^Bcc/m)
})

test('a wrong address or secret is refused at once, and not repeated back', () => {
  expect(() => webhook({ url: 'https://me:hunter2@example.com', secret: SECRET })).toThrow(
    /^(?!.*hunter2).*no user name/,
  )
  expect(() => webhook({ url: 'https://example.com', secret: SECRET, headers: { a: 'hunter2\nb' } })).toThrow(
    /^(?!.*hunter2).*line break/,
  )
  expect(() => webhook({ url: 'example.com', secret: SECRET })).toThrow('needs a URL')
  for (const secret of ['not base64!', '', undefined])
    expect(() => webhook({ url: 'https://example.com', secret })).toThrow('base64')
  expect(() => email({ url: 'mail.example.com:25', from: 'a@example.com' })).toThrow('needs a URL')
  expect(() => email({ url: 'smtp://mail.example.com', from: 'Shop' })).toThrow('needs a sender')
})

test('kill -9 between a charge and its record repeats only that one, with its key, and the example charges once', async () => {
  const provider = node([`${ROOT}examples/payment-provider.js`], { env: { PORT: '0', DELAY_MS: '1500' } })
  const [PROVIDER_URL] = await provider.printed(/http:\S+/)
  const store = { ...(await anyStore()), app: `${ROOT}examples/payments.js` }
  const env = { EVENKEEL_TOKEN: 'test-token', PROVIDER_URL }
  const checkout = (id, subject, cents) => ({
    specversion: '1.0',
    source: '/shop',
    id,
    type: 'CheckedOut',
    subject,
    data: { cents },
  })
  const delivered = async (server) => (await server.call('/v1/status')).body.effects[0].delivered

  const first = await serve(store, { env })
  await first.post([checkout('1', 'A', 500), checkout('2', 'A', 500), checkout('3', 'DEAR', 200_000)], WAIT)
  await expect.poll(() => delivered(first)).toBe(1)
  await first.post(checkout('4', 'B', 700))
  await provider.printed(/Charged 700/)
  await first.kill()

  const second = await serve(store, { env })
  await expect.poll(() => delivered(second)).toBe(2)
  await second.kill('SIGTERM')
  expect((await provider.kill()).stdout.trim().split('\n').slice(1)).toEqual([
    'Charged 500 cents for order-A',
    'Charged 700 cents for order-B',
    'Already charged for order-B',
  ])

  const effects = (...args) => evenkeel(['effects', ...args, ...flags(store)])
  const [, number] = /^(\d+) +charge +order-DEAR +failed +1 .*402: The card was declined/m.exec(
    (await effects()).stdout,
  )
  expect(await effects('retry', number, '999')).toMatchObject({ code: 1, stdout: 'Effects retried: 1.\n' })
  expect(await effects('cancel', '--all', '--name', 'charge', '--json')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"cancelled": 1'),
  })
})
