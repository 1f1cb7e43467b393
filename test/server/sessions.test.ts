import { expect, onTestFinished, test, vi } from 'vitest'
import { Sessions } from '#dist/server/console/sessions'
import { lines } from '../support/imports.js'
import { range } from '../support/notes-app.mjs'
import { httpClient, TOKEN } from '../support/processes.js'
import { stockService } from '../support/retail.js'
import { anyStore } from '../support/stores.js'

const service = stockService(anyStore)

test('a session holds for 12 hours wherever the admin token is the same, and cannot be altered', () => {
  const token = new Sessions('secret').begin(0)
  const holds = (secret, given, hours) => new Sessions(secret).holds(given, hours * 3600_000)
  expect([holds('secret', token, 11.9), holds('secret', token, 12), holds('other', token, 0)]).toEqual([
    true,
    false,
    false,
  ])
  for (const altered of [
    token.replace('.43', '.93'),
    token.slice(0, -1),
    `${token}A`,
    'session.99999999999999.',
  ])
    expect(holds('secret', altered, 0)).toBe(false)
})

test('a link works once, for 15 minutes, and is no token', () => {
  const sessions = new Sessions('secret')
  const [code, late] = [sessions.invite(0), sessions.invite(0)]
  expect(sessions.holds(code, 0)).toBe(false)
  expect([
    sessions.redeem(code, 899_000),
    sessions.redeem(code, 899_000),
    sessions.redeem(late, 900_000),
  ]).toEqual([true, false, false])
})

test('a session acts as the admin, but makes no further session or link', async () => {
  const { token } = (await service.call('/v1/console/sessions', { method: 'POST' })).body
  const { call } = httpClient(service.url, token)
  expect((await call('/v1/console')).body.role).toBe('admin')
  for (const path of ['sessions', 'links'])
    expect((await call(`/v1/console/${path}`, { method: 'POST' })).status).toBe(403)
})

test('the console serves its own files and no others', async () => {
  const statusOf = async (url) => (await service.server.inject({ url })).statusCode
  expect(await statusOf('/')).toBe(200)
  for (const url of ['/index.js', '/assets/..%2f..%2findex.js', '/assets/'])
    expect(await statusOf(url)).toBe(404)
})

test('an import goes on to its end when its session runs out meanwhile', async () => {
  const token = new Sessions(TOKEN).begin(Date.now())
  const { call } = httpClient(service.url, token)
  const body = lines('sku,branch,quantity,time', ...range(10_000).map(() => 'S,A,1,2026-03-02T10:00:00Z'))
  const upload = call('/v1/imports/files?as=sales&name=a.csv', { method: 'POST', body })
  await expect
    .poll(async () => (await service.call('/v1/imports')).body.items)
    .toMatchObject([{ state: 'importing' }])
  const expired = vi.spyOn(Sessions.prototype, 'holds').mockReturnValue(false)
  onTestFinished(() => expired.mockRestore())
  expect((await call('/v1/console')).status).toBe(401)
  expect((await upload).body).toMatchObject({ imported: 10_000 })
})
