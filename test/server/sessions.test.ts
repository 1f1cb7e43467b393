import { expect, test } from 'vitest'
import { Sessions } from '#dist/server/console/sessions'
import { httpClient } from '../support/processes.js'
import { stockService } from '../support/retail.js'
import { embeddedStore } from '../support/stores.js'

const service = stockService(embeddedStore)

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
