// What read-excel-file would misread or drop in silence is rewritten in the workbook's XML before it gets there.

import { UNSAVED_FORMULA } from '../table.js'

type Parts = Record<string, Buffer>

const LAST_ROW = 2 ** 20
const BOOK = 'xl/workbook.xml'
const SHEET = /^xl\/worksheets\/[^/]+$/
/** It stops at the next cell's start, or cells that are never closed would take quadratic time. */
const CELL = /<((?:\w+:)?)c\s([^<>]*)(?<!\/)>((?:[^<]*<(?!\/?\1c[\s>]))*[^<]*)<\/\1c>/g
/** The number of a row, or the column of a cell that holds anything. */
const PLACE = /<(?:\w+:)?(?:row r="(\d+)"|c r="([A-Z]+)(\d+)"[^<>]*(?<!\/)><(?!\/))/g
const VALUE = /<(?:\w+:)?v(?:\s[^<>]*)?>([^<]*)</
const FORMULA = /<(?:\w+:)?f[\s>/]/
const ERROR = /\bt="e"/

/** One character for each byte. All that is looked for is ASCII, and the rest goes back as it came. */
function textOf(part: Buffer | undefined): string {
  return part?.toString('latin1') ?? ''
}

/** How many cells the library will make room for at least: it fills each sheet up to its last row and column. */
export function cellsSpanned(parts: Parts): number {
  let cells = 0
  for (const name of Object.keys(parts).filter((name) => SHEET.test(name))) {
    let [rows, filledRows, columns] = [0, 0, 0]
    for (const [, row = 0, letters = '', filledRow = 0] of textOf(parts[name]).matchAll(PLACE)) {
      rows = Math.max(rows, Number(row))
      filledRows = Math.max(filledRows, Number(filledRow))
      columns = Math.max(
        columns,
        [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
      )
    }
    if (Math.max(rows, filledRows) > LAST_ROW) throw new Error(`its part ${name} has a row beyond the last`)
    cells += filledRows * columns
  }
  return cells
}

/** Changes the parts in place. A number's text becomes `12 0000` where that format pads it with zeros. */
export function mend(parts: Parts): void {
  const text = (name: string) => textOf(parts[name])
  const bytesOf = (xml: string) => Buffer.from(xml, 'latin1')
  const book = text(BOOK)
  const links = new Map(
    tags(text('xl/_rels/workbook.xml.rels'), 'Relationship').map((tag) => [attribute(tag, 'Id'), tag]),
  )
  const linked = (sheet: string, name: string) =>
    attribute(links.get(attribute(sheet, 'id')) ?? '', name) ?? ''
  const unwanted = (sheet: string) =>
    /hidden/i.test(attribute(sheet, 'state') ?? '') || linked(sheet, 'Type').endsWith('/chartsheet')
  // What is passed over must not count against a limit.
  for (const sheet of tags(book, 'sheet').filter(unwanted))
    delete parts[`xl/${linked(sheet, 'Target').replace(/^\/xl\//, '')}`]
  parts[BOOK] = bytesOf(
    book
      // As LibreOffice spells it. Every date would be four years early.
      .replace('date1904="true"', 'date1904="1"')
      .replace(/<(?:\w+:)?sheet\s[^<>]*>/g, (sheet) =>
        unwanted(sheet) ? sheet.replace(/\sname="[^"]*"/, '') : sheet,
      ),
  )

  const paddings = paddingsOf(text('xl/styles.xml'))
  // A program that cannot work formulas out asks for that, and saves 0 or nothing as their values.
  const asksToCalculate = /fullCalcOnLoad="(1|true)"/.test(book)
  for (const name of Object.keys(parts).filter((name) => SHEET.test(name))) {
    const sheet = text(name)
    if (!paddings.some(Boolean) && !ERROR.test(sheet) && !FORMULA.test(sheet)) continue
    const uncalculated = asksToCalculate && !/<\/f><v>(?!0?<)/.test(sheet)
    parts[name] = bytesOf(
      sheet.replace(CELL, (cell, prefix: string, attributes: string, content: string) => {
        const type = attribute(attributes, 't') ?? 'n'
        const value = VALUE.exec(content)?.[1] ?? ''
        const as = (type: string, value: string) =>
          `<${prefix}c ${attributes.replace(/\bt="\w*"/, '')} t="${type}"><${prefix}v>${value}</${prefix}v></${prefix}c>`
        if (type === 'e') return as('str', value || '#VALUE!')
        if (type !== 'n') return cell
        if (FORMULA.test(content) && (value === '' || (uncalculated && value === '0')))
          return as('str', UNSAVED_FORMULA)
        const padding = paddings[Number(attribute(attributes, 's') ?? 0)]
        return padding && value ? as('n', `${value} ${padding}`) : cell
      }),
    )
  }
}

/** For each cell style, its number format if that shows leading zeros: the zeros alone, or `other` if it shows more. */
function paddingsOf(styles: string): (string | undefined)[] {
  const formats = new Map(
    tags(styles, 'numFmt').map((tag) => [attribute(tag, 'numFmtId'), attribute(tag, 'formatCode')]),
  )
  return tags(styles.split(/cellXfs\b/)[1] ?? '', 'xf').map((style) => {
    const format = formats.get(attribute(style, 'numFmtId')) ?? ''
    const [positive = ''] = format
      .replaceAll('&quot;', '"')
      .replace(/\[[^[\]]*\]|_./g, '')
      .split(';')
    const digits = positive.replace(/"[^"]*"|\\./g, '')
    return /0\D*0/.test(digits.replace(/\..*/, '')) && !/[a-z]/i.test(digits)
      ? (/^#*(0+)$/.exec(positive)?.[1] ?? 'other')
      : undefined
  })
}

function tags(xml: string, name: string): string[] {
  return xml.match(new RegExp(`<(?:\\w+:)?${name}[\\s/>][^<>]*>?`, 'g')) ?? []
}

function attribute(tag: string, name: string): string | undefined {
  const start = ` ${tag}`.replaceAll(':', ' ').indexOf(` ${name}="`)
  return start < 0 ? undefined : tag.slice(start + name.length + 2, tag.indexOf('"', start + name.length + 2))
}
