import { formatTime, type Sql } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { code } from '../code.js'
import { pagesOf } from '../paging.js'
import { stockConsumer } from '../stock/consumer.js'
import { FOR_BRANCHES } from './confinement.js'

const time = z.string().nullable()
const branchView = z.object({
  branch: z.string(),
  lastHeardAt: time.describe('When its last live stock event was ingested, to the second.'),
  lastLateAt: time.describe('The same for a movement over 7 days old.'),
  lastWrongClockAt: time.describe('The same for an event dated over 60 s ahead.'),
})

export type BranchView = z.infer<typeof branchView>

type Row = { branch: string } & Record<'heard' | 'late' | 'ahead', number | null>

const branchQuery = z.strictObject({
  branch: optional(code),
  silentHours: optional(z.coerce.number().positive().max(87_600)).describe(
    'Only those that have not been heard from for this long.',
  ),
  ...pageQuery(code),
})

export const branchRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/branches',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'When each branch was last heard from',
        querystring: branchQuery,
        response: { 200: pageOf(branchView) },
      },
    },
    (request) => page(request, listBranches, (last) => last.branch),
  )
}

async function listBranches(
  sql: Sql,
  { branch, silentHours, after = '', limit }: z.infer<typeof branchQuery>,
) {
  const rows = await sql<Row>`
    select branch, to_micros(max(at) filter (where kind = 'heard')) as heard,
           to_micros(max(at) filter (where kind = 'late')) as late,
           to_micros(max(at) filter (where kind = 'wrong-clock')) as ahead
    from signals where branch > ${after} and (${branch}::text is null or branch = ${branch})
    group by branch
    having ${silentHours}::float8 is null or max(at) filter (where kind = 'heard') < now() - ${silentHours} * interval '1 hour'
    order by branch limit ${limit}`
  const shown = (micros: number | null) => (micros === null ? null : formatTime(micros))
  return rows.map(({ branch, heard, late, ahead }) => ({
    branch,
    lastHeardAt: shown(heard),
    lastLateAt: shown(late),
    lastWrongClockAt: shown(ahead),
  }))
}
