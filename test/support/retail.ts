import { randomUUID } from 'node:crypto'
import { startEngine } from 'evenkeel'
import { createServer } from 'evenkeel/server'
import { afterAll, beforeAll } from 'vitest'
import { retailApi, retailApp } from '#dist/retail/app'
import { httpClient, TOKEN } from './processes.js'
import { silent } from './stores.js'

export const WAIT = { prefer: 'wait=60' }

/** One stock service for a whole suite, on a real port. Its tests keep apart by SKU. */
export function stockService(newStore) {
  const service = {}
  beforeAll(async () => {
    const engine = await startEngine(retailApp, { ...(await newStore()), logger: silent })
    const server = await createServer(engine, { tokens: [TOKEN], ...retailApi, logger: silent })
    const url = await server.listen({ host: '127.0.0.1', port: 0 })
    Object.assign(service, { engine, server, url, ...httpClient(url) })
  })
  afterAll(async () => {
    await service.server.close()
    await service.engine.stop()
  })
  service.onHand = async (sku, more = '') => {
    const { body } = await service.call(`/v1/stock?sku=${encodeURIComponent(sku)}${more}`)
    return Object.fromEntries(body.items.map(({ branch, onHand }) => [branch, onHand]))
  }
  service.levels = async (sku, more = '') => {
    const { body } = await service.call(`/v1/stock?sku=${encodeURIComponent(sku)}${more}`)
    return Object.fromEntries(body.items.map((level) => [level.branch, figuresOf(level)]))
  }
  return service
}

/** A level as `onHand/reserved/inTransit`. */
export const figuresOf = ({ onHand, reserved, inTransit }) => `${onHand}/${reserved}/${inTransit}`

/** A key for each branch, or with none a read-only one. Each comes with a client that uses it. */
export async function keysFor(service, ...scopes) {
  const body = JSON.stringify(scopes.length > 0 ? { scopes } : { readOnly: true })
  const { keys } = (await service.call('/v1/keys', { method: 'POST', body })).body
  return keys.map((key) => ({ ...key, ...httpClient(service.url, key.token) }))
}

/** Every item of a list, by way of small pages. */
export async function everyPage({ call }, path, limit = 2) {
  const items = []
  for (let page = { next: '' }; page.next !== null; items.push(...page.items))
    page = (await call(`${path}${path.includes('?') ? '&' : '?'}limit=${limit}&after=${page.next}`)).body
  return items
}

export const newSku = () => randomUUID().toUpperCase()
export const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString()

export function stockEvent(type, sku, data, more = {}) {
  return {
    specversion: '1.0',
    source: '/tills/1',
    id: randomUUID(),
    type: `Stock${type}`,
    subject: sku,
    data: { branch: 'A', ...data },
    ...more,
  }
}

export const request = (sku, delta, more) => stockEvent('AdjustmentRequested', sku, { delta }, more)
export const movement = (sku, delta, time = minutesAgo(1), more = {}) =>
  stockEvent('MovementRecorded', sku, { delta }, { time, ...more })
export const count = (sku, quantity, time, more = {}) =>
  stockEvent('Counted', sku, { quantity }, { time, ...more })
export const product = (sku, name, reorderLevel) => ({
  ...stockEvent('', sku, { name, reorderLevel }),
  type: 'ProductUpdated',
})

/** What the stock rules are given of a store that holds nothing. */
export const emptyBook = () => ({
  levels: new Map(),
  movedAfter: new Map(),
  bases: new Map(),
  known: [],
  holds: [],
  transfers: [],
})

export function orderEvent(order, aggregateversion, type, data = {}) {
  return {
    specversion: '1.0',
    source: '/shop',
    id: randomUUID(),
    type: `Order${type}`,
    subject: order,
    aggregateversion,
    data,
  }
}

export const created = (order, version = 1) =>
  orderEvent(order, version, 'Created', { branch: 'a', lines: [{ sku: 'tea', quantity: 1.5 }] })

/** `lines` are `[sku, quantity]`. */
export const orderOf = (order, lines, branch = 'A') =>
  orderEvent(order, 1, 'Created', { branch, lines: lines.map(([sku, quantity]) => ({ sku, quantity })) })
