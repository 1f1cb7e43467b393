import { basename } from 'node:path'
import type { EventStatus } from 'evenkeel'
import { stepEvent } from './identity.js'
import type { Comparison, Job, Send } from './job.js'
import { ImportError, type ImportOptions } from './options.js'
import { checkProducts } from './products/check-file.js'
import { ProductsJob } from './products/products-job.js'
import { type GivenFile, pathOf } from './reading/content.js'
import { type ImportReport, reportOf, rowsOf } from './report.js'
import { type StockService, stateOf } from './service.js'
import { checkFile } from './stock/check-file.js'
import { StockJob } from './stock/stock-job.js'
import { checkTogether } from './stock/together.js'
import { overlapped } from './undo.js'

type Step = 'reading' | 'comparing' | 'storing'

/** `part` runs from 0 to 1. */
type OnProgress = (file: string, step: Step, part: number) => void

/** Checks all of the files, by themselves and against the store. Only then does it import them in turn, reporting on each. */
export async function* importFiles(
  files: readonly GivenFile[],
  options: ImportOptions,
  service: StockService,
  onProgress: OnProgress,
): AsyncGenerator<ImportReport> {
  if (options.full && options.as !== 'counts') throw new ImportError('--full is only for --as counts.')
  const progress = (path: string, step: Step) => (part: number) => onProgress(path, step, part)
  const compare = (job: Job) => compareWithStore(job, service, progress(job.file.path, 'comparing'))
  const jobs: Job[] = []
  try {
    for (const file of files)
      jobs.push(await open(file, options, progress(pathOf(file), 'reading')).catch(naming(pathOf(file))))
    // A later full count must find the levels that an earlier one made.
    if (options.full) jobs.sort((a, b) => (a.file.period?.to ?? 0) - (b.file.period?.to ?? 0))
    const comparisons = new Map<Job, Comparison>()
    for (const job of jobs) comparisons.set(job, await compare(job).catch(naming(job.file.path)))
    const changing = jobs
      .filter((job) => job instanceof StockJob)
      .filter((job) => comparisons.get(job)?.changes)
    await checkTogether(
      changing.map(({ file }) => file),
      options,
    ).catch(naming())

    let stored = false
    for (const [job, earlier] of comparisons) {
      const { path } = job.file
      const comparison: Comparison = stored
        ? await compare(job).catch(naming(path, 'Nothing of this file'))
        : earlier
      const stores = comparison.changes && !options.dryRun
      const outcome = stores ? await store(job, comparison, options, service, progress(path, 'storing')) : {}
      stored ||= stores
      yield { ...reportOf(job.file, comparison, options), ...outcome }
    }
  } finally {
    for (const { file } of jobs) file.close()
  }
}

async function open(
  file: GivenFile,
  options: ImportOptions,
  onProgress: (part: number) => void,
): Promise<Job> {
  if (options.as === 'products')
    return new ProductsJob(await checkProducts(file, options, onProgress), options)
  return new StockJob(await checkFile(file, options, onProgress), options)
}

async function compareWithStore(
  job: Job,
  service: StockService,
  onProgress: (part: number) => void,
): Promise<Comparison> {
  await service.catchUp()
  const { id } = job.file
  const state = await stateOf(job.file, service)
  if (state === 'undoing' || state === 'partial')
    throw new ImportError(
      `Its earlier import is partly undone. Finish that with "evenkeel imports undo ${id}".`,
    )
  const comparison = await job.compare(service, state === 'importing', onProgress)
  // One that was cut short after its last row has still to say that it finished.
  return { ...comparison, changes: comparison.changes || state === 'importing' }
}

async function store(
  job: Job,
  { fresh, zeroed, repeated }: Comparison,
  { as: kind }: ImportOptions,
  service: StockService,
  onProgress: (part: number) => void,
): Promise<Partial<ImportReport>> {
  const { file } = job
  const applied = { fresh: 0, zeroed: 0, live: 0 }
  const others: Partial<Record<EventStatus, number>> = {}
  const send: Send = async (events, tally) => {
    for (const { status } of await service.settle(events)) {
      if (status === 'applied') applied[tally]++
      else others[status] = (others[status] ?? 0) + 1
    }
  }
  const start = {
    file: basename(file.path),
    kind,
    rows: rowsOf(file),
    fresh: fresh + zeroed,
    repeated,
    period: file.period,
  }
  await service.settle([stepEvent('ImportStarted', file, start)])
  await job.store(service, send, onProgress)
  await service.settle([stepEvent('ImportFinished', file)])
  if ((await stateOf(file, service)) === 'partial') throw overlapped(file)

  const { refused = 0, conflict: conflicts = 0, parked = 0 } = others
  return { imported: applied.fresh, zeroed: applied.zeroed, refused, conflicts, parked }
}

function naming(path?: string, what = 'Nothing'): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof ImportError)) throw error
    throw new ImportError(`${path ? `${path}: ` : ''}${error.message}\n${what} was imported.`)
  }
}
