import { formatTime } from 'evenkeel'
import { type IdentifiedRow, rowEvent } from '../identity.js'
import type { Comparison, Job, Send } from '../job.js'
import type { Standing } from '../ledger/checks.js'
import type { ImportOptions } from '../options.js'
import { inBatches, type StockService } from '../service.js'
import type { StockFile } from './check-file.js'
import { findUnlisted } from './counts.js'
import { Doubts } from './doubts.js'
import { LevelPreview } from './preview.js'

const NEW: Standing = { standing: 'new' }

/** The import of a file of movements or counts. */
export class StockJob implements Job {
  readonly file: StockFile
  readonly #options: ImportOptions
  /** Whether the ledger knew nothing of any row, so that storing need not ask again. */
  #allNew = false

  constructor(file: StockFile, options: ImportOptions) {
    this.file = file
    this.#options = options
  }

  async compare(
    service: StockService,
    resumed: boolean,
    onProgress: (part: number) => void,
  ): Promise<Comparison> {
    const comparison = { fresh: 0, repeated: 0, live: 0, absorbed: 0, zeroed: 0, changes: false }
    const doubts = new Doubts(this.file, this.#options)
    const preview = this.#options.dryRun ? new LevelPreview(this.#options.as === 'counts') : undefined
    this.#allNew = true

    await this.#eachBatch(service, onProgress, async (rows) => {
      const standings = await this.#standingsOf(rows, service)
      rows.forEach((row, index) => {
        const found = standings[index] as Standing
        const tally = tallyOf(row, found)
        if (tally) comparison[tally]++
        const absorbed = found.standing === 'absorbed' || found.standing === 'zeroed'
        if (tally === 'fresh' && absorbed) comparison.absorbed++
        if (found.standing !== 'imported') comparison.changes = true
        if (found.standing === 'imported' || found.undone || found.cameLive) this.#allNew = false
        if ((tally === 'fresh' || tally === 'zeroed') && !absorbed) preview?.add(row)
        doubts.see(row, found)
      })
    })
    await doubts.raise(service, comparison, resumed)
    return { ...comparison, preview: await preview?.read(service) }
  }

  store(service: StockService, send: Send, onProgress: (part: number) => void): Promise<void> {
    return this.#eachBatch(service, onProgress, async (rows) => {
      const standings = this.#allNew ? [] : await this.#standingsOf(rows, service)
      // Rows that are there already stay out: their events may differ, by the time of day they were given.
      // Those that came live go in, and the ledger passes over them, so that each row's id is used up in its turn.
      const unsent = rows
        .map((row, index) => ({ row, found: standings[index] ?? NEW }))
        .filter(({ found }) => found.standing !== 'imported')
      for (const tally of ['fresh', 'zeroed', 'live'] as const) {
        const events = unsent
          .filter(({ row, found }) => tallyOf(row, found) === tally)
          .map(({ row, found }) => rowEvent(row, this.#options, this.file.id, found.undone))
        if (events.length > 0) await send(events, tally)
      }
    })
  }

  /** The file's rows, and then the zeros of a full count. */
  async #eachBatch(
    service: StockService,
    onProgress: (part: number) => void,
    work: (rows: IdentifiedRow[]) => Promise<void>,
  ): Promise<void> {
    let done = 0
    await inBatches(this.file.rows(), async (rows) => {
      await work(rows)
      done += rows.length
      onProgress(done / this.file.rowCount)
    })
    if (!this.#options.full) return
    const unlisted = await findUnlisted(this.file, service)
    await inBatches(unlisted.rows(), work).finally(unlisted.close)
  }

  async #standingsOf(rows: readonly IdentifiedRow[], service: StockService): Promise<Standing[]> {
    const asked = rows.map(({ id, sku, branch, quantity, time, live }) => ({
      id,
      sku,
      branch,
      quantity,
      time: formatTime(time.micros),
      dayEnd: time.day && time.dateOnly ? formatTime(time.day.end) : undefined,
      live: live && { id: live.id, source: live.source ?? undefined },
    }))
    return (await service.ask('check-rows', { counts: this.#options.as === 'counts', rows: asked })).rows
  }
}

function tallyOf({ number }: IdentifiedRow, { standing, cameLive }: Standing) {
  if (number === 0) return standing === 'imported' ? undefined : 'zeroed'
  return cameLive ? 'live' : standing === 'imported' ? 'repeated' : 'fresh'
}
