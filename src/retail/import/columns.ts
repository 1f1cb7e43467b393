import { quote } from 'evenkeel'
import { ImportError, type ImportKind, type ImportOptions } from './options.js'

const ROLES = ['sku', 'quantity', 'branch', 'date', 'time', 'receipt', 'till'] as const

export type Role = (typeof ROLES)[number]
export type Columns = Partial<Record<Role, Column>>

interface Column {
  index: number
  name: string
  /** Chosen by `--map`, not by its name. */
  mapped: boolean
}

interface Heading {
  index: number
  name: string
  simple: string
}

/**
 * The usual names of each column, as `simplify` leaves them, in groups. A name in an earlier group
 * wins over one in a later group. Two in the same group are ambiguous.
 */
const NAMES: Record<Exclude<Role, 'quantity'>, string[]> = {
  sku: [
    'sku stockcode productid productcode itemcode itemid itemno itemnumber articleno',
    'barcode ean upc gtin plu code',
    'product item article',
  ],
  branch: [
    'branchcode branchid storecode storeid storeno shopid locationid locationcode',
    'branch store shop',
    'location warehouse',
  ],
  date: ['date invoicedate transactiondate saledate receiptdate countdate'],
  time: [
    'time timestamp datetime transactiontimestamp transactiontime invoicetime saletime soldat countedat',
  ],
  receipt: [
    'receipt receiptno receiptid receiptnumber',
    'invoice invoiceno invoiceid invoicenumber basketid transactionid ticketno',
    'id lineid',
  ],
  till: ['till tillno tillid register registerno registerid terminal terminalid'],
}

/** A report can hold several quantities, such as Sold beside On Hand, so the name must suit the kind. */
const QUANTITY_NAMES: Record<ImportKind, string[]> = {
  sales: ['quantity qty sold unitssold quantitysold qtysold soldqty', 'units'],
  receipts: ['quantity qty received quantityreceived qtyreceived receivedqty', 'units'],
  movements: ['quantity qty delta change', 'units'],
  counts: ['quantity qty count counted countedqty countedquantity qtycounted', 'units'],
}

/** Finds the column of each role: the one that `--map` names, or else one with a usual name. */
export class ColumnFinder {
  readonly #map: Partial<Record<Role, string>>
  readonly #names: Record<Role, string[]>

  constructor({ as, map = '' }: ImportOptions) {
    this.#map = parseMap(map)
    this.#names = { ...NAMES, quantity: QUANTITY_NAMES[as] }
  }

  /** How much these cells look like a header. All that name a SKU and a quantity are equal, so the first wins. */
  score(cells: readonly string[]): number {
    const headings = headingsOf(cells)
    const roles = ROLES.filter((role) => this.#candidates(headings, role).length > 0)
    return roles.includes('sku') && roles.includes('quantity') ? ROLES.length : roles.length
  }

  find(header: readonly string[]): Columns {
    const headings = headingsOf(header)
    const columns: Columns = {}
    for (const role of ROLES) {
      const [found, ...others] = this.#candidates(headings, role)
      if (found && others.length > 0) {
        const names = [found, ...others].map(({ name }) => quote(name)).join(' and ')
        throw new ImportError(
          `${names} could each be the ${role} column. Choose one with --map ${role}=COLUMN.`,
        )
      }
      if (found) columns[role] = { index: found.index, name: found.name, mapped: role in this.#map }
      else if (this.#map[role])
        throw missingColumn(header, `column ${quote(this.#map[role])}`, `Correct --map ${role}=COLUMN`)
    }
    return columns
  }

  #candidates(headings: readonly Heading[], role: Role): Heading[] {
    const wanted = this.#map[role]
    const named = (names: string[]) =>
      headings.filter(({ simple }) => simple !== '' && names.includes(simple))

    if (wanted === '') return []
    const taken = Object.values(this.#map).map(simplify)
    const groups = wanted
      ? [headings.filter(({ name }) => name === wanted), named([simplify(wanted)])]
      : this.#names[role].map((group) => named(group.split(' ').filter((name) => !taken.includes(name))))
    return groups.find((group) => group.length > 0) ?? []
  }
}

export function missingColumn(header: readonly string[], what: string, remedy: string): ImportError {
  const names = header.slice(0, 30).map(quote).join(', ')
  return new ImportError(`There is no ${what}. The columns are ${names}. ${remedy}.`)
}

/** Reads `sku=Item,quantity=Sold`. A role with nothing after `=` has no column. */
function parseMap(text: string): Partial<Record<Role, string>> {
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

function headingsOf(cells: readonly string[]): Heading[] {
  return cells.map((name, index) => ({ index, name: name.trim(), simple: simplify(name) }))
}

function simplify(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '')
}
