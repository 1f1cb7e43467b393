import { defineApp, defineConsumer, defineStream, formatTime, parseTime } from 'evenkeel'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { readEnvelope } from '#dist/engine/event/envelope'
import { fingerprint, identityHash } from '#dist/engine/event/fingerprint'
import { arrayElements, parseJson } from '#dist/engine/event/json'
import { acceptEvents } from '#dist/engine/intake/accept'
import { note, notes, notesApp } from '../support/notes-app.mjs'

const seed = 2026
const envelope = (more) => readEnvelope({ specversion: '1.0', ...note(1), ...more })

describe('JSON', () => {
  test('an array is cut into exactly its elements, however it is spaced', () => {
    const property = fc.property(
      fc.array(fc.jsonValue({ stringUnit: fc.constantFrom(...'a"\\,[]{} ') })),
      fc.nat(2),
      (values, indent) => {
        const text = JSON.stringify(values, null, indent)
        expect([...arrayElements(text)].map(parseJson)).toEqual(JSON.parse(text))
      },
    )
    fc.assert(property, { seed })
  })

  test.each(['[{},]', '[,{}]', '[{} {}]', '[{}]]', '[{}', '[{"a":"]', '[{}],[{}]'])(
    '%s is malformed',
    (text) => {
      expect(() => [...arrayElements(text)].map(parseJson)).toThrow(/malformed JSON/i)
    },
  )

  test('a number that a double would change comes out as a string, and no other does', () => {
    const text =
      '[9007199254740993, 123456789012.123456, 1e999, 1e-999, 1.5e3, 1.50000000000000000000, 0e5, ":12345678901234567890"]'
    expect(parseJson(text)).toEqual([
      '9007199254740993',
      '123456789012.123456',
      '1e999',
      '1e-999',
      1500,
      1.5,
      0,
      ':12345678901234567890',
    ])
  })
})

describe('Times', () => {
  test('keep their microseconds', () => {
    const property = fc.property(
      fc.integer({ min: -8e15, max: 8e15 }),
      (micros) => parseTime(formatTime(micros)) === micros,
    )
    fc.assert(property, { seed })
    expect(parseTime('1970-01-01T03:30:00.0000019+03:30')).toBe(1)
    expect(formatTime(parseTime('0001-01-01T00:00:00Z'))).toBe('0001-01-01T00:00:00.000Z')
  })

  test('agree with Date on every day of the calendar, in any zone', () => {
    const two = (min, max) => fc.integer({ min, max }).map((number) => String(number).padStart(2, '0'))
    const zone = fc.oneof(
      fc.constantFrom('Z', 'z'),
      fc
        .tuple(fc.constantFrom('+', '-'), two(0, 23), fc.constant(':'), two(0, 59))
        .map((parts) => parts.join('')),
    )
    const year = fc.constantFrom('0000', '0099', '1900', '2000', '2026', '2028', '9999')
    const fraction = fc.constantFrom('', '.5', '.25', '.125', '.125000000')
    const property = fc.property(year, two(0, 13), two(0, 99), fraction, zone, (y, m, d, part, offset) => {
      const text = `${y}-${m}-${d}T23:59:58${part}${offset}`
      const exists = new Date(`${y}-${m}-${d}`).toJSON()?.startsWith(`${y}-${m}-${d}`)
      expect(parseTime(text)).toBe(exists ? Date.parse(text) * 1000 : undefined)
    })
    fc.assert(property, { seed, numRuns: 20_000 })
  })

  test.each([
    '2026-02-30T00:00:00Z',
    '2026-13-01T00:00:00Z',
    '2026-01-00T00:00:00Z',
    '2026-01-01T24:00:00Z',
    '2026-01-01T10:00:00',
    '2026-01-01',
    '',
  ])('%j is none', (text) => expect(parseTime(text)).toBeUndefined())
})

describe('The envelope', () => {
  test('has versions that are exact past 2^53, as numbers or strings', () => {
    expect(envelope(parseJson('{"aggregateversion":9007199254740993}')).version).toBe(9007199254740993n)
    expect(envelope({ aggregateversion: '4294967297', aggregateepoch: 2 })).toMatchObject({
      version: 4294967297n,
      epoch: 2n,
    })
  })

  test.each([
    [{ specversion: '0.3' }, 'specversion must be "1.0"'],
    [{ id: 7 }, 'id must be a string'],
    [{ source: null }, 'source is required'],
    [{ id: 'x'.repeat(2049) }, 'limit of 2048'],
    [{ aggregateversion: 0 }, 'aggregateversion must be a whole number'],
    [{ aggregateVersion: 1 }, 'not an attribute name'],
    [{ datacontenttype: 'text/xml' }, 'must be a JSON type'],
    [{ data_base64: 'e30=' }, 'not supported'],
  ])('refuses %j', (more, message) => expect(() => envelope(more)).toThrow(message))

  test('hashes to what stored inboxes hold', () => {
    // sha256 of "/test\nnote-1", and of 'Noted\na\n\n0\n\n1\n{"n":1}'.
    expect(identityHash(note(1))).toBe('c58687ebbbf5ec1fc3c77898bcc3a53b')
    expect(fingerprint(envelope(), 'a')).toBe('b3acbb39cd386bc77f47f2e1c173eb28')
  })
})

describe('Definitions', () => {
  const events = { Noted: z.object({}) }

  test.each([
    [() => defineStream({ name: 'a', events }), /must declare ordering/],
    [() => defineStream({ name: 'A b', ordering: 'arrival', events }), /cannot name a stream/],
    [() => defineStream({ name: 'a', ordering: 'arrival', events: { Noted: {} } }), /Standard Schema/],
    [() => defineConsumer({ name: 'a', streams: [notes] }), /either handle or handleBatch/],
    [
      () => defineApp({ consumers: [...notesApp().consumers, ...notesApp().consumers] }),
      /Two consumers are named notes/,
    ],
    [
      () =>
        notesApp(undefined, { streams: [notes, defineStream({ name: 'a', ordering: 'arrival', events })] }),
      /Two streams have the event type Noted/,
    ],
  ])('are checked when they are made (%#)', (define, message) => expect(define).toThrow(message))

  test('may use a validator that answers later', async () => {
    const later = z.object({ n: z.number().refine(async (n) => n > 0, 'must be above 0') })
    const app = notesApp(undefined, {
      streams: [defineStream({ name: 'a', ordering: 'arrival', events: { Noted: later } })],
    })
    await expect(acceptEvents(app, [note(1), note(-1)], { log: 'postgresql' })).rejects.toThrow(
      'Event 1 (id "note--1"): data.n: must be above 0',
    )
  })
})
