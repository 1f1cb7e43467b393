import type { Page as ListPage } from 'evenkeel/server'
import { Upload } from 'lucide-react'
import type { ReactNode } from 'react'
import type { ImportRecord } from '#dist/retail/import/ledger/records'
import type { UndoReport } from '#dist/retail/import/undo'
import { assertUnchanged, get, post } from '../../data/api'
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

/** The store cannot tell one that is under way from one that was cut short. */
const UNFINISHED: Partial<Record<ImportRecord['state'], string>> = {
  importing: 'Not finished. If it stays so, it was cut short: import the same file again, and it goes on.',
  undoing: 'Not finished. If it stays so, it was cut short: undo it again.',
  partial: 'It was undone while it ran, and some rows stand. Undo it again.',
}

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
        <SearchBox name="branch" label="Files of only this branch" wide />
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
            [
              'State',
              ({ state }) => (
                <>
                  <Badge of={state} />
                  {UNFINISHED[state] && <p className="faint">{UNFINISHED[state]}</p>}
                </>
              ),
              'wide',
            ],
            ['As', ({ kind }) => kind],
            ['Branch', (one) => <Code>{one.branch ?? (one.kind === 'products' ? '–' : 'Several')}</Code>],
            ['Started', ({ startedAt }) => <Time of={startedAt} />],
            ['Rows', ({ rows }) => count(rows), 'figure'],
            [
              'New',
              ({ state, imported }) => `${UNFINISHED[state] ? 'up to ' : ''}${count(imported)}`,
              'figure',
            ],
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

function undo(shown: ImportRecord): Action {
  const { id, branch, file, imported } = shown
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
    loss: `The levels lose what its entries, ${count(imported)} at most, did to them.`,
    async run({ withShared }) {
      // The same rows have the same id when they are imported anew.
      const { items } = await get<ListPage<ImportRecord>>('imports', { id })
      assertUnchanged(
        items.find((now) => now.branch === branch),
        shown,
        'startedAt',
      )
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
