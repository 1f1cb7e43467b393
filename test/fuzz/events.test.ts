import { debeziumOutbox, EvenkeelError, formatTime, parseTime, plainJson } from 'evenkeel'
import fc from 'fast-check'
import { Temporal } from 'temporal-polyfill/full'
import { describe, expect, test } from 'vitest'
import { eventsOfMessage } from '#dist/engine/event/binding'
import { parseEnvelope } from '#dist/engine/event/envelope'
import { parseJson } from '#dist/engine/event/json'
import { eventOfRecord } from '#dist/engine/event/kafka-binding'
import { identify } from '#dist/engine/event/reading'
import { traceOf } from '#dist/engine/event/trace'
import { acceptEvents } from '#dist/engine/intake/accept'
import { retailApp } from '#dist/retail/app'
import { damaged, exactly, fuzz, mutated, ODD, pumped, unlessRefused } from './fuzzing.js'

const PIECES = [...'{}[],:"\\-.e019 ', 'null', '\\u0000', '\\ud800', '"data":', '"__proto__":1,', '1e999']
const TRACEPARENT = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'
const SALE = {
  specversion: '1.0',
  source: '/till',
  id: 'a',
  type: 'StockMovementRecorded',
  subject: 'tea',
  time: '2026-03-04T09:30:00.25+03:30',
  data: { branch: 'york', delta: -1.5, reason: 'a "sale", [1]' },
}
const ORDER = {
  ...SALE,
  type: 'OrderCreated',
  aggregateversion: 1,
  data: { branch: 'york', lines: [{ sku: '۱۲', quantity: '2' }], email: 'a@example.com' },
}
const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels)

const events = fc.constantFrom(SALE, ORDER)
const bodies = fc
  .tuple(fc.oneof(events, fc.array(events, { maxLength: 3 })), fc.nat(1))
  .map(([value, indent]) => JSON.stringify(value, null, indent))

const accept = (given, more = {}) => acceptEvents(retailApp, given, { log: 'postgresql', ...more })
const orRefused = (work) => unlessRefused(EvenkeelError, /\w \w/, work)

/** A consumer must find in the stored bytes what intake found in the request. */
function expectReadAlike({ value, type, key, identity, fingerprint }) {
  const read = identify(retailApp.streamOfType.get(type), parseEnvelope(value))
  expect([read.key, read.identity, read.fingerprint]).toEqual([key, identity, fingerprint])
}

describe('A request', () => {
  async function judge(given) {
    const body = Buffer.from(given)
    const added = { attributes: { keyscope: 'YORK' }, trace: { traceparent: TRACEPARENT } }
    const accepted = await orRefused(() => accept(eventsOfMessage({}, body), added))
    if (!accepted) return false
    // Between events, any kind of space is let by.
    const blank = (bytes) => String(bytes).replace(/\s/g, ' ')
    const stored = accepted.map(({ value }) => JSON.parse(blank(value)))
    const sent = [JSON.parse(blank(body))].flat()
    expect(stored).toEqual(sent.map((event) => ({ ...event, ...added.attributes, ...added.trace })))
    accepted.forEach(expectReadAlike)
    return true
  }

  test('is stored as it was sent, or refused', () =>
    fuzz(fc.oneof(mutated(bodies, PIECES), damaged(bodies)), 1500, judge))

  test('with a long run in it is judged in linear time', () =>
    fuzz(pumped(bodies, [...PIECES, '\u0301', '\u0316'], 250_000), 40, judge))

  test('whose event is too large only with the attribute of its key says so', async () => {
    const largest = JSON.stringify(SALE).padStart(256 * 1024)
    await expect(accept([largest])).resolves.toHaveLength(1)
    await expect(accept([largest], { attributes: { keyscope: 'A' } })).rejects.toThrow(
      'is 262159 bytes with the added keyscope, over the limit of 256 KiB',
    )
  })

  test('in binary mode has the attributes of its headers, or is refused', () => {
    const { data, ...attributes } = SALE
    const text = fc.string({ unit: fc.constantFrom(...ODD, ...'abcdefghijklmnop'), maxLength: 3 })
    const inputs = fc.tuple(
      text.map((id) => id.toWellFormed()),
      mutated(fc.constant('%2Ftill%DB%B1'), ['%', '"', '\\', '%22', '%00', '%ff'], 1),
      mutated(fc.constant(JSON.stringify(data)), [...PIECES, '},"id":"other","x":{'], 1),
    )
    return fuzz(inputs, 600, async ([id, source, body]) => {
      const all = Object.entries({ ...attributes, id: encodeURIComponent(id), source })
      const headers = Object.fromEntries(all.map(([name, value]) => [`ce-${name}`, value]))
      const [event] = (await orRefused(() => accept(eventsOfMessage(headers, Buffer.from(body))))) ?? []
      if (!event) return false
      expect(event.id).toBe(id)
      if (/^([\w/]|%[0-9A-F]{2})*$/.test(source)) expect(event.source).toBe(decodeURIComponent(source))
      expect(JSON.parse(event.value).data).toEqual(JSON.parse(body.toWellFormed().trim()))
      expectReadAlike(event)
      return true
    })
  })

  test('in binary mode keeps a byte-order mark at the start of an id, as in structured mode', () => {
    const [text] = eventsOfMessage({ 'ce-id': '%EF%BB%BFa' }, Buffer.alloc(0))
    expect(JSON.parse(text).id).toBe('\ufeffa')
  })
})

describe("A program's event", () => {
  test('may hold any value in any place, and is stored or refused', () => {
    const values = fc.anything({ withBigInt: true, withDate: true, withBoxedValues: true, maxDepth: 2 })
    const names = fc.constantFrom(...Object.keys(ORDER), 'dataversion', 'datacontenttype', 'extra')
    return fuzz(fc.tuple(events, names, values), 600, async ([event, name, value]) => {
      const accepted = await orRefused(() => accept([{ ...event, [name]: value }]))
      accepted?.forEach(expectReadAlike)
      return accepted
    })
  })

  test('that holds itself, or is nested beyond the stack, is refused by name', async () => {
    const loop = { ...SALE.data }
    loop.self = loop
    await expect(accept([{ ...SALE, data: loop }])).rejects.toMatchObject({
      code: 'invalid-event',
      message: expect.stringMatching(/^Event 0: .*circular/),
    })
    await expect(accept([{ ...SALE, data: JSON.parse(nested(100_000)) }])).rejects.toMatchObject({
      code: 'invalid-event',
      message: expect.stringMatching(/^Event 0: .*limit of 64 levels/),
    })
  })
})

describe('A number in JSON', () => {
  const literals = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/, { size: 'max' })

  test('keeps its exact value wherever it stands, or the text is malformed', () => {
    const frames = fc.constantFrom(['', ''], [' ', '\n'], ['["\\\\",', ']'], ['{"1e999\\"": ', '}'])
    return fuzz(fc.tuple(mutated(literals, [...'-+.e0'], 1), frames), 2000, async ([literal, frame]) => {
      const text = frame.join(literal)
      const last = (value) => (typeof value === 'object' ? Object.values(value).at(-1) : value)
      const value = await unlessRefused(EvenkeelError, /^malformed JSON/, () => parseJson(text))
      if (value === undefined) expect(() => JSON.parse(text)).toThrow()
      else expect(exactly(String(last(value)))).toBe(exactly(literal.trim()))
      return value !== undefined
    })
  })

  test('keeps its digits when it is the whole text', () => {
    expect(parseJson('9007199254740993')).toBe('9007199254740993')
  })
})

describe('A Kafka record', () => {
  const recordOf = (value, headers = {}, key = 'tea') => ({
    stream: 'stock',
    key: Buffer.from(key),
    value: Buffer.from(value),
    headers: new Map(Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)])),
  })
  const { data, ...attributes } = SALE
  const payload = JSON.stringify(data)
  const asHeaders = Object.fromEntries(Object.entries(attributes).map(([name, text]) => [`ce_${name}`, text]))
  const plain = plainJson((_, { headers }) => ({ type: SALE.type, id: String(headers.get('id')) }))
  const outbox = debeziumOutbox()
  /** Each with the header that has its id, and the way from its value to its data. */
  const SHAPES = [
    { value: JSON.stringify(SALE), dataOf: (json) => json.data },
    { value: payload, headers: asHeaders, idIn: 'ce_id' },
    { value: payload, decode: plain, idIn: 'id' },
    { value: payload, decode: outbox, idIn: 'id', headers: { eventType: SALE.type } },
    {
      value: JSON.stringify({ schema: {}, payload: { payload, eventType: SALE.type } }),
      decode: outbox,
      idIn: 'id',
      dataOf: (json) => JSON.parse(json.payload.payload),
    },
  ]

  test('gives the event that it holds, or is a dead letter with a cause', () => {
    const inputs = fc.constantFrom(...SHAPES.keys()).chain((shape) => {
      const value = fc.constant(SHAPES[shape].value)
      const values = fc.oneof(
        { arbitrary: mutated(value, PIECES, 2), weight: 80 },
        { arbitrary: damaged(value), weight: 20 },
        pumped(value, ['[', '{"a":'], 100_000),
        fc.integer({ min: 60, max: 30_000 }).map(nested),
      )
      return fc.tuple(fc.constant(shape), values, mutated(fc.constant('row-7'), PIECES, 1))
    })
    return fuzz(inputs, 1000, async ([shape, value, id]) => {
      const { headers, decode, idIn, dataOf = (json) => json } = SHAPES[shape]
      const record = recordOf(value, { ...headers, ...(idIn && { [idIn]: id }) })
      const read = await orRefused(() =>
        identify(retailApp.streamOfType.get(SALE.type), parseEnvelope(eventOfRecord(record, decode))),
      )
      if (!read) return false
      if (idIn === 'ce_id') expect(read.envelope.id).toBe(id.toWellFormed())
      // The numbers that JSON.parse would change have a test of their own.
      const text = String(record.value).trim()
      if (text && !/\de/.test(text))
        expect(JSON.stringify(read.envelope.data)).toBe(JSON.stringify(dataOf(JSON.parse(text)) ?? {}))
      return true
    })
  })

  test('that is nested beyond the stack names the limit, whichever decoder reads it', () => {
    for (const decode of [plain, outbox])
      expect(() => eventOfRecord(recordOf(nested(100_000), { id: 'a' }), decode)).toThrow(
        /limit of 64 levels/,
      )
  })

  test('whose decoder returns a bigint says so', () => {
    expect(() => eventOfRecord(recordOf('1'), () => 7n)).toThrow('must return an event or null, found 7')
  })
})

test('a time is the instant that Temporal finds in it, or it is no RFC 3339 time', () => {
  const times = fc
    .tuple(
      fc.date({ min: new Date('0000-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }),
      fc.constantFrom('$&', '$&', '-02-29T', '-02-30T', '-04-31T', '-12-31T'),
      fc.constantFrom('', '.5', '.123456', '.123456789'),
      fc.constantFrom('Z', 'z', '+03:30', '-23:59'),
    )
    .map(
      ([date, day, fraction, offset]) =>
        date.toISOString().slice(0, 19).replace(/-.*T/, day) + fraction + offset,
    )
  const SHAPE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)$/i
  function expected(text) {
    try {
      // Temporal takes a leap second for the one before it, and reads nine places at most.
      const leap = text.slice(17, 19) === '60' ? 1_000_000n : 0n
      const { epochNanoseconds } = Temporal.Instant.from(text.replace(/(?<=\.\d{6})\d+/, ''))
      return SHAPE.test(text) ? Number(epochNanoseconds / 1000n + leap) : undefined
    } catch {
      return undefined
    }
  }
  return fuzz(mutated(times, [...'0123456789:-+.T ', '60', '31'], 2), 3000, (text) => {
    const [micros, right] = [parseTime(text), expected(text)]
    // Beyond the years 1685 to 2255 a number cannot hold every microsecond.
    if (Math.abs(right) >= 2 ** 53) expect(Math.abs(micros - right)).toBeLessThanOrEqual(32)
    else expect(micros).toBe(right)
    if (Number.isSafeInteger(micros)) expect(parseTime(formatTime(micros))).toBe(micros)
    return micros !== undefined
  })
})

test('a trace is passed on only if it is well formed and fit for a header', () => {
  const parents = fc.constantFrom(
    TRACEPARENT,
    `fe${TRACEPARENT.slice(2)}-more`,
    TRACEPARENT.replace(/\w/g, '0'),
  )
  const inputs = fc.tuple(mutated(parents, [...'0fF-g', 'ff'], 2), mutated(fc.constant('a=1,b=2'), ['=']))
  return fuzz(inputs, 1000, ([traceparent, tracestate]) => {
    const [version, trace, span, flags, ...more] = traceparent.split('-')
    const hex = (text = '', length) => text.length === length && !/[^0-9a-f]/.test(text)
    const sound =
      [hex(version, 2), hex(trace, 32), hex(span, 16), hex(flags, 2)].every(Boolean) &&
      version !== 'ff' &&
      [trace, span].every((id) => BigInt(`0x${id}`) > 0n) &&
      (more.length === 0 || (version !== '00' && !/[^!-~]/.test(traceparent)))
    const found = traceOf({ traceparent, tracestate })
    expect(found?.traceparent).toBe(sound ? traceparent : undefined)
    if (found) expect(() => new Headers(found)).not.toThrow()
    return sound
  })
})
