import { Lock } from 'lucide-react'
import { type ReactNode, type SubmitEvent, useState } from 'react'
import type { ImportReport } from '#dist/retail/import/report'
import { post, type Query } from '../../data/api'
import { useViewer } from '../../data/viewer'
import { counted } from '../../format'
import { hrefOf } from '../../navigation'
import { Field, valuesOf } from '../../parts/field'
import { Card, Empty, Notice, Page } from '../../parts/layout'
import { Prose } from '../../parts/text'
import { OptionFields } from './options'
import { Report } from './report'

const LARGEST_BYTES = 16 * 1024 * 1024

/** A file's bytes as they were previewed, whatever becomes of it on disk. */
interface Upload {
  bytes: Blob
  query: Query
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
  const [result, setResult] = useState<{ upload: Upload; report: ImportReport }>()

  async function send(reading: Upload | Promise<Upload>, dryRun: boolean): Promise<void> {
    setBusy(dryRun ? 'Checking…' : 'Importing…')
    setProblem(undefined)
    try {
      const upload = await reading
      const report = await post<ImportReport>('imports/files', upload.bytes, {
        query: { ...upload.query, dryRun },
      })
      setResult({ upload, report })
    } catch (error) {
      setResult(undefined)
      setProblem((error as Error).message)
    }
    setBusy(undefined)
  }

  function preview(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    void send(readUpload(event.currentTarget), true)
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
              onClick={() => busy ?? send(result.upload, false)}
            >
              {busy === 'Importing…' ? busy : `Import ${counted(result.report.imported, 'row')}`}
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
