import { Upload } from 'lucide-react'
import type { ReactNode } from 'react'
import type { ImportRecord } from '#dist/retail/import/ledger/records'
import type { UndoReport } from '#dist/retail/import/undo'
import { post } from '../../data/api'
import { usePage } from '../../data/queries'
import { useViewer } from '../../data/viewer'
import { count, counted } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { type Action, ActionButton } from '../../parts/actions'
import { Field } from '../../parts/field'
import { SearchBox } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Time } from '../../parts/text'

export function ImportsPage(): ReactNode {
  const { branch } = usePlace().filters
  const imports = usePage<ImportRecord>('imports', { branch })
  const admin = useViewer().role === 'admin'
  return (
    <Page
      title="Imports"
      about="Files from tills and spreadsheets, newest first."
      actions={
        admin && (
          <a className="button primary" href={hrefOf('import')}>
            <Upload /> Import a file
          </a>
        )
      }
    >
      <div className="toolbar">
        <SearchBox name="branch" label="Branch code" />
      </div>
      <Card>
        <List
          from={imports}
          empty={
            <Empty icon={Upload} title={branch ? 'No import matches' : 'Nothing has been imported'}>
              A file is checked and previewed before anything is stored, and an import can be undone.
            </Empty>
          }
          keyOf={({ id, branch }) => [id, branch]}
          columns={[
            [
              'File',
              ({ file, id }) => (
                <>
                  <strong>
                    <Code>{file}</Code>
                  </strong>
                  <div className="faint">
                    <small>{id}</small>
                  </div>
                </>
              ),
            ],
            ['State', ({ state }) => <Badge of={state} />],
            ['As', ({ kind }) => kind],
            ['Branch', (one) => <Code>{one.branch ?? (one.kind === 'products' ? '–' : 'Several')}</Code>],
            ['Started', ({ startedAt }) => <Time of={startedAt} />],
            ['Rows', ({ rows }) => count(rows), 'figure'],
            ['New', ({ imported }) => count(imported), 'figure'],
            [
              'Actions',
              (one) => (
                <div className="row">
                  {one.kind !== 'products' && one.state !== 'undone' && (
                    <ActionButton look="small" action={undo(one)} />
                  )}
                </div>
              ),
              'actions',
            ],
          ]}
        />
      </Card>
    </Page>
  )
}

function undo({ id, file, imported }: ImportRecord): Action {
  return {
    verb: 'Undo',
    title: (
      <>
        Undo the import of <Code>{file}</Code>
      </>
    ),
    body: (
      <>
        <p>
          Each of its entries is voided, and stays in the history. The file, or a corrected one, can then be
          imported again.
        </p>
        <Field
          type="checkbox"
          name="withShared"
          label="Also void rows that later imports hold too"
          hint="--with-shared. Import those files again afterwards."
        />
      </>
    ),
    loss: `The levels lose what its ${counted(imported, 'entry', 'entries')} did to them.`,
    async run({ withShared }) {
      const { undone } = await post<{ undone: UndoReport[] }>('imports/undo', {
        id,
        withShared: Boolean(withShared),
      })
      const sum = (name: 'voided' | 'parked') => undone.reduce((total, report) => total + report[name], 0)
      const waiting =
        sum('parked') > 0 ? ` ${count(sum('parked'))} more wait, since their SKUs are parked.` : ''
      return `Voided ${counted(sum('voided'), 'entry', 'entries')}.${waiting}`
    },
  }
}
