import { Lock } from 'lucide-react'
import { type ReactNode, type SubmitEvent, useState } from 'react'
import type { ImportReport } from '#dist/retail/import/report'
import { post, type Query } from '../../data/api'
import { useViewer } from '../../data/viewer'
import { counted } from '../../format'
import { hrefOf } from '../../navigation'
import { Field, valuesOf } from '../../parts/field'
import { Card, Empty, focusPage, Notice, Page } from '../../parts/layout'
import { Prose } from '../../parts/text'
import { OptionFields } from './options'
import { Report } from './report'

const LARGEST_BYTES = 16 * 1024 * 1024

/** A file's bytes as they were previewed, whatever becomes of it on disk. */
interface Upload {
  bytes: Blob
  query: Query
}

interface Result {
  upload: Upload
  report: ImportReport
}

export function ImportPage(): ReactNode {
  const admin = useViewer().role === 'admin'
  return (
    <Page
      title="Import a file"
      about="Nothing is stored until you have seen the preview. The same rows never count twice."
      back={['Imports', hrefOf('imports')]}
    >
      {admin ? (
        <Importer />
      ) : (
        <Card>
          <Empty icon={Lock} title="This key can only read" />
        </Card>
      )}
    </Page>
  )
}

function Importer(): ReactNode {
  const [busy, setBusy] = useState<'Checking…' | 'Importing…'>()
  const [problem, setProblem] = useState<string>()
  const [result, setResult] = useState<Result>()

  async function attempt(doing: NonNullable<typeof busy>, work: () => Promise<Result>): Promise<void> {
    setBusy(doing)
    setProblem(undefined)
    try {
      setResult(await work())
    } catch (error) {
      setResult(undefined)
      setProblem((error as Error).message)
      focusPage()
    }
    setBusy(undefined)
  }

  function preview(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    const reading = readUpload(event.currentTarget)
    void attempt('Checking…', async () => send(await reading, true))
  }

  async function store({ upload, report: shown }: Result): Promise<Result> {
    // What a full count sets to 0 depends on the store, and not on the file.
    const now = upload.query.full ? await send(upload, true) : undefined
    if (!now || effectOf(now.report) === effectOf(shown)) return send(upload, false)
    setProblem('What this count would do has changed, so nothing was imported. Here is a new preview.')
    return now
  }

  return (
    <>
      <Card>
        {/* What is imported must be what was previewed, so any change takes the preview away. */}
        <form onSubmit={preview} onChange={() => setResult(undefined)}>
          <fieldset className="body stack" disabled={busy !== undefined}>
            <Field label="File" name="file" type="file" required hint="CSV, TSV or xlsx, up to 16 MiB." />
            <OptionFields problem={problem} />
            {problem && (
              <Notice tone="bad">
                <Prose>{problem}</Prose>
              </Notice>
            )}
            <div className="row">
              <button type="submit" className={result ? 'button' : 'button primary'}>
                {busy === 'Checking…' ? busy : 'Preview'}
              </button>
            </div>
          </fieldset>
        </form>
      </Card>
      {result && (
        <Report key={String(result.report.dryRun)} report={result.report}>
          {result.report.dryRun ? (
            <button
              type="button"
              className="button primary"
              aria-disabled={busy !== undefined}
              onClick={() => busy ?? attempt('Importing…', () => store(result))}
            >
              {busy === 'Importing…' ? busy : verbOf(result.report)}
            </button>
          ) : (
            <a className="button" href={hrefOf('imports')}>
              See it among the imports
            </a>
          )}
        </Report>
      )}
    </>
  )
}

/** A sale that is dated after the count moves a level's two figures alike, and so leaves this as it is. */
function effectOf({ zeroed, preview }: ImportReport): string {
  const changes = preview?.changes.map(({ sku, branch, from, to }) => [
    sku,
    branch,
    (Number(to) - Number(from)).toFixed(6),
  ])
  return JSON.stringify([zeroed, changes])
}

function verbOf({ imported, zeroed }: ImportReport): string {
  if (zeroed > 0) return `Import ${counted(imported, 'row')}, and set ${counted(zeroed, 'SKU')} to 0`
  return imported > 0 ? `Import ${counted(imported, 'row')}` : 'Import, though no row is new'
}

async function send(upload: Upload, dryRun: boolean): Promise<Result> {
  return { upload, report: await post('imports/files', upload.bytes, { query: { ...upload.query, dryRun } }) }
}

async function readUpload(form: HTMLFormElement): Promise<Upload> {
  const file = new FormData(form).get('file') as File
  const query = { ...valuesOf(form), name: file.name }
  if (file.size > LARGEST_BYTES)
    throw new Error(
      'This file is over the limit of 16 MiB for the console. "evenkeel import" takes larger ones.',
    )
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error('The file has changed or moved since you chose it. Choose it again.')
  })
  return { query, bytes: new Blob([bytes], { type: 'application/octet-stream' }) }
}
