import { formatTime } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes, toPage } from 'evenkeel/server'
import { z } from 'zod'
import { code } from '../code.js'
import { stockConsumer } from '../stock/consumer.js'
import { branchFor, FOR_BRANCHES } from './confinement.js'

const time = z.string().nullable()
const branchView = z.object({
  branch: z.string(),
  lastHeardAt: time.describe('When its last live stock event was ingested, to the second.'),
  lastLateAt: time.describe('The same for a movement over 7 days old.'),
  lastWrongClockAt: time.describe('The same for an event dated over 60 s ahead.'),
})

export type BranchView = z.infer<typeof branchView>

type Row = { branch: string } & Record<'heard' | 'late' | 'ahead', number | null>

export const branchRoutes: Routes = (api, engine) => {
  api.get(
    '/branches',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'When each branch was last heard from',
        querystring: z.strictObject({
          branch: optional(code),
          silentHours: optional(z.coerce.number().positive().max(87_600)).describe(
            'Only those that have not been heard from for this long.',
          ),
          ...pageQuery(code),
        }),
        response: { 200: pageOf(branchView) },
      },
    },
    async ({ caller, query: { after = '', limit, silentHours, ...query } }) => {
      const branch = branchFor(caller, query.branch)
      const rows = await engine.read(
        stockConsumer,
        (sql) => sql<Row>`
          select branch, to_micros(max(at) filter (where kind = 'heard')) as heard,
                 to_micros(max(at) filter (where kind = 'late')) as late,
                 to_micros(max(at) filter (where kind = 'wrong-clock')) as ahead
          from signals where branch > ${after} and (${branch}::text is null or branch = ${branch})
          group by branch
          having ${silentHours}::float8 is null or max(at) filter (where kind = 'heard') < now() - ${silentHours} * interval '1 hour'
          order by branch limit ${limit + 1}`,
      )
      const shown = (micros: number | null) => (micros === null ? null : formatTime(micros))
      const branches = rows.map(({ branch, heard, late, ahead }) => ({
        branch,
        lastHeardAt: shown(heard),
        lastLateAt: shown(late),
        lastWrongClockAt: shown(ahead),
      }))
      return toPage(branches, limit, (last) => last.branch)
    },
  )
}
