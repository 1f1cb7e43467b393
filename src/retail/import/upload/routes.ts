// Importing and undoing inside the server, for the console. The command line does both in its own process.

import { type Api, optional, Problem, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { reference } from '../../text.js'
import { importFiles } from '../import-files.js'
import { DATE_ORDERS, DECIMAL_MARKS, DUPLICATE_RULES, IMPORT_KINDS, ImportError } from '../options.js'
import { collect } from '../service.js'
import { undoImports } from '../undo.js'
import { ownService } from './own-service.js'

const text = optional(z.string())
/** Not `optional`, for which a bare `dryRun` would be none, and import for real. */
const flag = z.stringbool('must be true or false').optional()

const fileName = z
  .string('is required')
  .regex(/^(?!\.*$)[^/\\\p{Cc}]+$/u, "must be a file's name, without a folder")
  .refine((name) => Buffer.byteLength(name) <= 255, 'is longer than the limit of 255 bytes')

const uploadQuery = z.strictObject({
  name: fileName,
  as: z.enum(IMPORT_KINDS),
  branch: text,
  zone: text,
  map: text,
  encoding: text,
  sheet: text,
  decimal: optional(z.enum(DECIMAL_MARKS)),
  dateOrder: optional(z.enum(DATE_ORDERS)),
  at: text,
  timeOfDay: text,
  till: text,
  source: text,
  duplicates: optional(z.enum(DUPLICATE_RULES)),
  full: flag,
  afterMovements: flag,
  skipShared: flag,
  besideLive: flag,
  besideImports: flag,
  codesAsWritten: flag,
  dryRun: flag,
})

const config = { keys: 'none' } as const
const ignoreProgress = (): void => {}

export const uploadRoutes: Routes = async (api) => {
  let busy = false

  /** One at a time: a workbook takes much memory, and two imports could each miss what the other brings. */
  async function alone<Report>(work: () => Promise<Report>): Promise<Report> {
    if (busy)
      throw new Problem(
        429,
        'overloaded',
        'This server is busy with another import. Try again when it has ended.',
      )
    busy = true
    try {
      return await work()
    } catch (error) {
      throw error instanceof ImportError ? new Problem(422, 'import-stopped', error.message) : error
    } finally {
      busy = false
    }
  }

  await api.register(async (files: Api) => {
    files.removeAllContentTypeParsers()
    files.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body))
    files.post(
      '/imports/files',
      {
        config,
        schema: {
          summary: 'Import the file that is the body, and answer with the report',
          description: 'The parameters are the options of `evenkeel import`.',
          querystring: uploadQuery,
        },
      },
      (request) => {
        const { name, ...options } = request.query
        const file = { name, bytes: (request.body as Buffer | undefined) ?? Buffer.alloc(0) }
        return alone(async () => {
          const [report] = await collect(importFiles([file], options, ownService(request), ignoreProgress))
          return report
        })
      },
    )
  })

  api.post(
    '/imports/undo',
    {
      config,
      schema: {
        summary: 'Void what an import brought',
        body: z.strictObject({ id: reference, withShared: z.boolean().optional() }),
        response: {
          200: z.object({
            undone: z.array(
              z.object({ id: z.string(), file: z.string(), voided: z.number(), parked: z.number() }),
            ),
          }),
        },
      },
    },
    (request) =>
      alone(async () => {
        const { id, withShared } = request.body
        const service = ownService(request)
        return { undone: await collect(undoImports([id], { withShared }, service, ignoreProgress)) }
      }),
  )
}
