import { type Caller, optional, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { branchFor, FOR_BRANCHES } from '../../branches/confinement.js'
import { code } from '../../code.js'
import { storedMicros } from '../../instant.js'
import { pagesOf } from '../../paging.js'
import { productsConsumer } from '../../products/consumer.js'
import { readProducts } from '../../products/product.js'
import { stockConsumer } from '../../stock/consumer.js'
import { freeText, reference } from '../../text.js'
import { CHECKS, type Check } from './checks.js'
import { findAlike, findLive, findPadded, findSiblings } from './lookups.js'
import { importedEntry, importRecord, readImportedEntries, readImports } from './records.js'
import { readMoved, standingsOf } from './standings.js'

/** None of these routes changes the store. An import and its undoing are events. */
export const importRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/imports',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Imports, newest first',
        querystring: z.strictObject({
          id: optional(reference),
          relyingOn: optional(reference).describe(
            'Only later imports that may have passed over rows which this one brought.',
          ),
          branch: optional(code),
          ...pageQuery(z.tuple([storedMicros, freeText, freeText])),
        }),
        response: { 200: pageOf(importRecord) },
      },
    },
    (request) => page(request, readImports, ({ place }) => place),
  )

  api.get(
    '/imports/entries',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: "An import's entries that have not been voided",
        querystring: z.strictObject({
          id: reference,
          branch: optional(code),
          ...pageQuery(z.tuple([code, code, z.int()])),
        }),
        response: { 200: pageOf(importedEntry) },
      },
    },
    (request) => page(request, readImportedEntries, ({ place }) => place),
  )

  api.post('/imports/check-rows', optionsOf('check-rows'), async ({ caller, body }) => {
    confine(caller, body.rows)
    return { rows: await standingsOf(engine, body) }
  })

  api.post(
    '/imports/check-overlap',
    optionsOf('check-overlap'),
    ({ caller, body: { spans, rows, levels } }) => {
      confine(caller, [...spans, ...rows, ...levels])
      return engine.read(stockConsumer, async (sql) => ({
        live: await findLive(sql, spans),
        alike: await findAlike(sql, rows),
        siblings: await findSiblings(sql, rows),
        padded: await findPadded(sql, levels, caller.scope === undefined),
      }))
    },
  )

  api.post('/imports/check-levels', optionsOf('check-levels'), async ({ caller, body: { levels } }) => {
    confine(caller, levels)
    return { levels: await engine.read(stockConsumer, (sql) => readMoved(sql, levels)) }
  })

  api.post(
    '/imports/check-products',
    { ...optionsOf('check-products'), config: { keys: 'none' } },
    async ({ body }) => ({
      products: await engine.read(productsConsumer, (sql) => readProducts(sql, body.skus)),
    }),
  )
}

function optionsOf<Name extends Check>(name: Name) {
  const { summary, question, answer } = CHECKS[name]
  const schema: {
    summary: string
    body: (typeof CHECKS)[Name]['question']
    response: { 200: (typeof CHECKS)[Name]['answer'] }
  } = { summary, body: question, response: { 200: answer } }
  return { config: FOR_BRANCHES, schema }
}

function confine(caller: Caller, items: readonly { branch: string }[]): void {
  for (const { branch } of items) branchFor(caller, branch)
}
