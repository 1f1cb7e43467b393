import { quote } from 'evenkeel'
import { ImportError } from './options.js'

/**
 * The usual names of each column, as `simplify` leaves them. A name in an earlier group wins over
 * one in a later group. Two in the same group are ambiguous.
 */
const NAMES = {
  sku: [
    [
      'sku',
      'stockcode',
      'productid',
      'productcode',
      'itemcode',
      'itemid',
      'itemno',
      'itemnumber',
      'articleno',
    ],
    ['barcode', 'ean', 'upc', 'gtin', 'code'],
    ['product', 'item', 'article'],
  ],
  branch: [
    ['branchcode', 'branchid', 'storecode', 'storeid', 'storeno', 'shopid', 'locationid', 'locationcode'],
    ['branch', 'store', 'shop', 'location', 'warehouse'],
  ],
  quantity: [
    [
      'quantity',
      'qty',
      'units',
      'unitssold',
      'quantitysold',
      'qtysold',
      'delta',
      'count',
      'counted',
      'onhand',
    ],
  ],
  date: [['date', 'invoicedate', 'transactiondate', 'saledate', 'receiptdate', 'countdate']],
  time: [
    [
      'time',
      'timestamp',
      'datetime',
      'transactiontimestamp',
      'transactiontime',
      'invoicetime',
      'saletime',
      'soldat',
      'countedat',
      'occurredat',
    ],
  ],
  receipt: [
    ['receipt', 'receiptno', 'receiptid', 'receiptnumber'],
    ['invoice', 'invoiceno', 'invoiceid', 'invoicenumber', 'basketid', 'transactionid', 'ticketno'],
    ['id', 'lineid'],
  ],
}

export type Role = keyof typeof NAMES
export type ColumnMap = Partial<Record<Role, string>>
export type Columns = Partial<Record<Role, { index: number; name: string }>>

const ROLES = Object.keys(NAMES) as Role[]

/** Reads `sku=Item,quantity=Sold`. A role with nothing after `=` has no column. */
export function parseColumnMap(text = ''): ColumnMap {
  const pairs = text.split(/,(?=\s*\w+\s*=)/).filter((pair) => pair.trim() !== '')
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, role = '', name = ''] = /^\s*(\w+)\s*=(.*)$/.exec(pair) ?? []
      if (ROLES.includes(role.toLowerCase() as Role)) return [role.toLowerCase(), name.trim()]
      throw new ImportError(
        `--map has ${quote(pair)}. Expected ROLE=COLUMN, where ROLE is one of ${ROLES.join(', ')}.`,
      )
    }),
  )
}

/** How many roles these cells could fill as a header. The header is the row that fills the most. */
export function countRoles(cells: readonly string[], map: ColumnMap): number {
  return ROLES.filter((role) => candidates(cells, role, map).length > 0).length
}

export function findColumns(header: readonly string[], map: ColumnMap): Columns {
  const columns: Columns = {}
  for (const role of ROLES) {
    const [found, ...others] = candidates(header, role, map)
    if (found && others.length > 0) {
      const names = [found, ...others].map(({ name }) => quote(name)).join(' and ')
      throw new ImportError(
        `${names} could each be the ${role} column. Choose one with --map ${role}=COLUMN.`,
      )
    }
    if (!found && map[role])
      throw missingColumn(header, `column ${quote(map[role])}`, `Correct --map ${role}=COLUMN`)
    columns[role] = found
  }
  return columns
}

export function missingColumn(header: readonly string[], what: string, remedy: string): ImportError {
  const names = header.slice(0, 30).map(quote).join(', ')
  return new ImportError(`There is no ${what}. The columns are ${names}. ${remedy}.`)
}

function candidates(
  header: readonly string[],
  role: Role,
  map: ColumnMap,
): { index: number; name: string }[] {
  const columns = header.map((name, index) => ({ index, name: name.trim(), simple: simplify(name) }))
  const mapped = map[role]
  if (mapped === '') return []
  if (mapped !== undefined) {
    const exact = columns.filter(({ name }) => name === mapped)
    return exact.length > 0
      ? exact
      : columns.filter(({ simple }) => simple !== '' && simple === simplify(mapped))
  }
  const taken = Object.values(map).map(simplify)
  const free = columns.filter(({ simple }) => !taken.includes(simple))
  const groups = NAMES[role].map((names) => free.filter(({ simple }) => names.includes(simple)))
  return groups.find((group) => group.length > 0) ?? []
}

function simplify(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '')
}
