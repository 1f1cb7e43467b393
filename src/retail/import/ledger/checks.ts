// What an import asks before it stores anything.

import { limits } from 'evenkeel'
import { z } from 'zod'
import { code } from '../../code.js'
import { instant } from '../../instant.js'
import { product } from '../../products/product.js'
import { quantity } from '../../quantity.js'
import { freeText } from '../../text.js'

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.array(item).max(limits.requestEvents, 'has more items than the limit of 10,000')
const level = z.object({ sku: code, branch: code })
const movement = level.extend({ time: instant, quantity })
const found = z.object({
  sku: z.string(),
  branch: z.string(),
  time: z.string(),
  quantity: z.string(),
  source: z.string(),
  id: z.string(),
})

const imported = found.extend({ row: z.int().describe('Its index in `rows`.'), importId: z.string() })

export const CHECKS = {
  'check-rows': {
    summary: "How a file's rows stand to the ledger",
    question: z.object({
      counts: z.boolean(),
      rows: listOf(
        movement.extend({
          id: z.string(),
          dayEnd: instant
            .optional()
            .describe('For a row that has only a date, whose `time` is the start of that day.'),
          live: z.object({ id: freeText, source: freeText.optional() }).optional(),
        }),
      ),
    }),
    answer: z.object({
      rows: z.array(
        z.object({
          standing: z
            .enum(['imported', 'same-day', 'zeroed', 'absorbed', 'new'])
            .describe(
              '`absorbed` is new, but a count comes after it. `same-day` is a movement with only a date, or a count, on the day of the other. `zeroed` is a count that an imported 0 follows within a day.',
            ),
          undone: z.int().optional().describe('How often it was imported and undone.'),
          cameLive: z.boolean().optional(),
          unlike: found.optional().describe('A live event that has its id, and may or may not be it.'),
        }),
      ),
    }),
  },
  'check-overlap': {
    summary: 'What a file might double or misname',
    question: z.object({
      spans: listOf(z.object({ branch: code, from: instant, to: instant })).default([]),
      rows: listOf(
        movement.extend({
          receipt: z.union([z.literal(''), code]),
          dateOnly: z.boolean(),
          liveId: freeText.optional(),
          series: freeText,
          anyDay: z.boolean().describe('Its receipt is known by its number, whatever its time.'),
        }),
      ).default([]),
      levels: listOf(level).default([]),
    }),
    answer: z.object({
      live: found.nullable().describe('A live movement within one of the spans.'),
      alike: z.array(imported).describe('Imported movements that one of the rows seems to repeat.'),
      siblings: z
        .array(imported)
        .describe("Imported movements with a row's SKU, branch, instant and receipt."),
      padded: z
        .array(z.object({ role: z.enum(['sku', 'branch']), written: z.string(), known: z.string() }))
        .describe('Codes of the levels that are unknown, but known with leading zeros.'),
    }),
  },
  'check-levels': {
    summary: 'Levels now, and what has moved since a time',
    question: z.object({ levels: listOf(level.extend({ since: instant.optional() })) }),
    answer: z.object({ levels: z.array(z.object({ onHand: z.string(), moved: z.string() })) }),
  },
  'check-products': {
    summary: 'Those of the products that have been described',
    question: z.object({ skus: listOf(code) }),
    answer: z.object({ products: z.array(product) }),
  },
}

export type Check = keyof typeof CHECKS
export type Question<Name extends Check> = z.input<(typeof CHECKS)[Name]['question']>
export type Asked<Name extends Check> = z.output<(typeof CHECKS)[Name]['question']>
export type Answer<Name extends Check> = z.infer<(typeof CHECKS)[Name]['answer']>
export type Found = z.infer<typeof found>
export type Standing = Answer<'check-rows'>['rows'][number]
