import type { Page } from 'evenkeel/server'
import { ChevronRight } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { Asked } from '../data/queries'
import { hrefWith, usePlace } from '../navigation'
import { Loaded } from './layout'

/** `figure` is set right, `wide` takes the spare room, and `actions` shows no heading. */
export type Column<Row> = [
  heading: string,
  cell: (row: Row) => ReactNode,
  kind?: 'figure' | 'wide' | 'actions',
]

interface TableProps<Row> {
  columns: (Column<Row> | false)[]
  /** What tells a row that may change from the others. Default: all that it holds. */
  keyOf?: (row: Row) => unknown
  /** What a row opens to. */
  details?: (row: Row) => ReactNode
  dimmed?: (row: Row) => boolean
}

export function Table<Row>({
  rows,
  columns: given,
  ...props
}: TableProps<Row> & { rows: readonly Row[] }): ReactNode {
  const columns = given.filter((column) => column !== false)
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {props.details && (
              <th className="opener">
                <span className="unseen">Details</span>
              </th>
            )}
            {columns.map(([heading, , kind]) => (
              <th key={heading} className={kind}>
                <span className={kind === 'actions' ? 'unseen' : undefined}>{heading}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {keyed(rows, props.keyOf).map(([key, row]) => (
            <TableRow key={key} row={row} columns={columns} {...props} />
          ))}
        </tbody>
      </table>
    </div>
  )
}

/** Equal rows are numbered, since a record can be kept twice. */
function keyed<Row>(rows: readonly Row[], keyOf: (row: Row) => unknown = (row) => row): [string, Row][] {
  const seen = new Map<string, number>()
  return rows.map((row) => {
    const key = JSON.stringify(keyOf(row))
    seen.set(key, (seen.get(key) ?? 0) + 1)
    return [`${seen.get(key)} ${key}`, row]
  })
}

type RowProps<Row> = Omit<TableProps<Row>, 'columns'> & { row: Row; columns: Column<Row>[] }

function TableRow<Row>({ row, columns, details, dimmed }: RowProps<Row>): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <>
      <tr className={dimmed?.(row) ? 'dimmed' : undefined}>
        {details && (
          <td className="opener">
            <button type="button" aria-label="Details" aria-expanded={open} onClick={() => setOpen(!open)}>
              <ChevronRight />
            </button>
          </td>
        )}
        {columns.map(([heading, cell, kind]) => (
          <td key={heading} className={kind} data-heading={heading}>
            {cell(row)}
          </td>
        ))}
      </tr>
      {open && (
        <tr className="details">
          <td colSpan={columns.length + 1}>
            <div className="stack">{details?.(row)}</div>
          </td>
        </tr>
      )}
    </>
  )
}

/** One page of a list, with links to the next and the first. */
export function List<Row>({
  from,
  empty,
  ...table
}: TableProps<Row> & { from: Asked<Page<Row>>; empty: ReactNode }): ReactNode {
  const place = usePlace()
  const later = place.filters.after !== undefined
  return (
    <Loaded from={from}>
      {({ items, next }) => (
        <>
          {items.length > 0 ? (
            <Table rows={items} {...table} />
          ) : later || next ? (
            <p className="body faint">Nothing is on this page.</p>
          ) : (
            empty
          )}
          {(later || next) && (
            <nav className="pager" aria-label="Pages">
              {later && (
                <a className="button" href={hrefWith(place, {})}>
                  First page
                </a>
              )}
              {next && (
                <a className="button" href={hrefWith(place, { after: next })} onClick={() => scrollTo(0, 0)}>
                  Next page <ChevronRight />
                </a>
              )}
            </nav>
          )}
        </>
      )}
    </Loaded>
  )
}
