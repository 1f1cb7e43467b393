import { quote } from 'evenkeel'
import { simplify } from '../../text.js'
import { ImportError, type ImportKind, type ImportOptions } from '../options.js'
import { namesOf, PRODUCT_ROLES, type Role, STOCK_ROLES } from './column-names.js'

/** The score of a row that names all that a file needs. */
export const WHOLE_HEADER = 100

export type Columns = Partial<Record<Role, Column>>

interface Column {
  index: number
  name: string
  /** Chosen by `--map`, not by its name. */
  mapped: boolean
  /** It is mapped, or its name is in the first group for its role. */
  sure: boolean
}

interface Heading {
  index: number
  name: string
  simple: string
}

/** Finds the column of each role: the one that `--map` names, or else one with a usual name. */
export class ColumnFinder {
  readonly #kind: ImportKind
  readonly #roles: readonly Role[]
  readonly #map: Partial<Record<Role, string>>

  constructor({ as, map = '' }: ImportOptions) {
    this.#kind = as
    this.#roles = as === 'products' ? PRODUCT_ROLES : STOCK_ROLES
    this.#map = parseMap(map, this.#roles)
  }

  /** How much these cells look like a header. All that are whole are equal, so the first wins. */
  score(cells: readonly string[]): number {
    const named = this.#match(cells)
      .filter(({ found }) => found.length > 0)
      .map(({ role }) => role)
    const whole =
      named.includes('sku') && (this.#kind === 'products' ? named.length > 1 : named.includes('quantity'))
    return whole ? WHOLE_HEADER : named.length
  }

  find(header: readonly string[]): Columns {
    const columns: Columns = {}
    for (const { role, found, sure } of this.#match(header)) {
      const [first] = found
      if (found.length > 1) {
        const names = found.map(({ name }) => quote(name)).join(' and ')
        const remedy = found.every(({ name }) => name === first?.name)
          ? 'Rename one of them'
          : `Choose one with --map ${role}=COLUMN`
        throw new ImportError(`${names} could each be the ${role} column. ${remedy}.`)
      }
      if (first) columns[role] = { index: first.index, name: first.name, mapped: role in this.#map, sure }
      else if (this.#map[role])
        throw missingColumn(header, `column ${quote(this.#map[role])}`, `Correct --map ${role}=COLUMN`)
    }
    // By itself, Source is more often a supplier or a sales channel.
    if (!columns.id) delete columns.source
    return columns
  }

  /** The candidates for each role. A column that one role has is not guessed for another. */
  #match(cells: readonly string[]): { role: Role; found: Heading[]; sure: boolean }[] {
    const headings = cells.map((name, index) => ({ index, name: name.trim(), simple: simplify(name) }))
    const taken = new Set(Object.values(this.#map).map(simplify))
    const unmapped = headings.map(({ simple }) => simple).filter((name) => !taken.has(name))
    const named = (names: string[]) =>
      headings.filter(({ simple }) => simple !== '' && names.includes(simple))

    return this.#roles.map((role) => {
      const wanted = this.#map[role]
      const groups =
        wanted === undefined
          ? namesOf(role, this.#kind, unmapped).map((names) =>
              named(names.filter((name) => !taken.has(name))),
            )
          : [headings.filter(({ name }) => name !== '' && name === wanted), named([simplify(wanted)])]
      const found = groups.find((group) => group.length > 0) ?? []
      for (const { simple } of found) taken.add(simple)
      return { role, found, sure: wanted !== undefined || found === groups[0] }
    })
  }
}

export function missingColumn(header: readonly string[], what: string, remedy: string): ImportError {
  const names = header.slice(0, 30).map(quote).join(', ')
  return new ImportError(`There is no ${what}. The columns are ${names}. ${remedy}.`)
}

/** Reads `sku=Item,quantity=Sold`. A role with nothing after `=` has no column. */
function parseMap(text: string, roles: readonly Role[]): Partial<Record<Role, string>> {
  const pairs = text.split(/,(?=\s*\w+\s*=)/).filter((pair) => pair.trim() !== '')
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, written = '', name = ''] = /^\s*(\w+)\s*=(.*)$/.exec(pair) ?? []
      const role = roles.find((role) => namesOfRole(role).includes(written.toLowerCase()))
      if (role) return [role, name.trim()]
      throw new ImportError(
        `--map has ${quote(pair)}. Expected ROLE=COLUMN, where ROLE is one of ${roles.join(', ')}.`,
      )
    }),
  )
}

function namesOfRole(role: Role): string[] {
  return role === 'reorder' ? [role, 'reorderlevel'] : [role]
}
