import { formatTime, type Sql } from 'evenkeel'
import { z } from 'zod'
import { IMPORT_KINDS } from '../options.js'
import type { ImportStep } from './stream.js'

const STATES = ['importing', 'imported', 'undoing', 'undone', 'partial'] as const

type State = (typeof STATES)[number]

/** The state after each step, from each that it changes. An import and an undo that overlap leave some rows standing. */
const STEPS: Record<Exclude<ImportStep['type'], 'ImportStarted'>, Partial<Record<State, State>>> = {
  ImportFinished: { importing: 'imported', undoing: 'partial', undone: 'partial' },
  ImportUndoStarted: { importing: 'undoing', imported: 'undoing', undone: 'undoing', partial: 'undoing' },
  ImportUndone: { undoing: 'undone' },
}

export const importRecord = z.object({
  id: z.string(),
  branch: z.string().nullable().describe('Null for a file of several branches, or of products.'),
  file: z.string(),
  kind: z.enum(IMPORT_KINDS),
  state: z
    .enum(STATES)
    .describe(
      '`importing` and `undoing` are under way, or were cut short. `partial` was undone while it ran.',
    ),
  rows: z.number().describe("The file's."),
  imported: z.number().describe('Those that were new, and the zeros of a full count.'),
  startedAt: z.string(),
})

export const importedEntry = z.object({
  sku: z.string(),
  branch: z.string(),
  source: z.string(),
  id: z.string(),
  time: z.string(),
})

export type ImportRecord = z.infer<typeof importRecord>
export type ImportedEntry = z.infer<typeof importedEntry>

export async function saveImportSteps(sql: Sql, steps: readonly ImportStep[]): Promise<void> {
  for (const { type, key: id, data, micros } of steps) {
    const branch = data.branch ?? ''
    if (type !== 'ImportStarted') {
      await sql`update imports set state = coalesce(${JSON.stringify(STEPS[type])}::text::jsonb ->> state, state)
                where (id, branch) = (${id}, ${branch})`
      continue
    }
    // A run that finishes another brings only rows that the first had counted.
    await sql`
      insert into imports as known (id, branch, file, kind, rows, imported, repeated, state, started_at, first_at, last_at)
      values (${id}, ${branch}, ${data.file}, ${data.kind}, ${data.rows}, ${data.fresh}, ${data.repeated}, 'importing',
              from_micros(${micros.ingested}), from_micros(${data.period?.from}), from_micros(${data.period?.to}))
      on conflict (id, branch) do update
      set (file, state, started_at) = (excluded.file, excluded.state, excluded.started_at),
          repeated = case known.state when 'undone' then excluded.repeated else known.repeated end,
          imported = case known.state when 'importing' then known.imported
                                      when 'imported' then known.imported + excluded.imported
                                      else excluded.imported end`
  }
}

type RecordPlace = [startedAt: number, id: string, branch: string]

/** Newest first. */
export async function readImports(
  sql: Sql,
  {
    id,
    branch,
    relyingOn,
    after,
    limit,
  }: { id?: string; branch?: string; relyingOn?: string; after?: RecordPlace; limit: number },
): Promise<(ImportRecord & { place: RecordPlace })[]> {
  const rows = await sql<Omit<ImportRecord, 'startedAt'> & { branch: string; micros: number }>`
    select id, branch, file, kind, state, rows::float8, imported::float8, to_micros(started_at) as micros from imports i
    where (${id}::text is null or id = ${id}) and (${branch}::text is null or branch = ${branch})
      and (${relyingOn}::text is null or repeated > 0 and state in ('importing', 'imported') and kind <> 'counts' and exists (
        select from imports earlier
        where earlier.id = ${relyingOn} and earlier.id <> i.id and earlier.kind = i.kind and earlier.state <> 'undone'
          and earlier.started_at < i.started_at and (earlier.branch = i.branch or '' in (earlier.branch, i.branch))
          and earlier.first_at <= i.last_at and i.first_at <= earlier.last_at
      ))
      and (${!after} or (started_at, id, branch) < (from_micros(${after?.[0]}), ${after?.[1]}, ${after?.[2]}))
    order by started_at desc, id desc, branch desc limit ${limit}`
  return rows.map(({ micros, ...row }) => ({
    ...row,
    branch: row.branch || null,
    startedAt: formatTime(micros),
    place: [micros, row.id, row.branch],
  }))
}

type EntryPlace = [sku: string, branch: string, number: number]

/** The entries of an import that still stand. */
export async function readImportedEntries(
  sql: Sql,
  {
    id,
    branch,
    after = ['', '', 0],
    limit,
  }: { id: string; branch?: string; after?: EntryPlace; limit: number },
): Promise<(ImportedEntry & { place: EntryPlace })[]> {
  const rows = await sql<Omit<ImportedEntry, 'time'> & { micros: number; number: number }>`
    select sku, branch, source, event_id as id, to_micros(dated_at) as micros, number::float8 from entries e
    where import_id = ${id} and (${branch}::text is null or branch = ${branch})
      and (sku, branch, e.number) > (${after[0]}, ${after[1]}, ${after[2]})
    order by sku, branch, e.number limit ${limit}`
  return rows.map(({ micros, number, ...row }) => ({
    ...row,
    time: formatTime(micros),
    place: [row.sku, row.branch, number],
  }))
}
