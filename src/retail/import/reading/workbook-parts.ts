// What read-excel-file would misread or drop in silence is rewritten in the workbook's XML before it gets there.

import { UNSAVED_FORMULA } from './table.js'

type Parts = Record<string, Uint8Array>

const BOOK = 'xl/workbook.xml'
const CELL = /<((?:\w+:)?)c\s([^<>]*)(?<!\/)>(.*?)<\/\1c>/gs
const VALUE = /<(?:\w+:)?v(?:\s[^<>]*)?>([^<]*)</
const FORMULA = /<(?:\w+:)?f[\s>/]/
const ERROR = /\bt="e"/

/** Changes the parts in place. A number's text becomes `12 0000` where that format pads it with zeros. */
export function mend(parts: Parts): void {
  // One character for each byte. All that is looked for is ASCII, and the rest goes back as it came.
  const text = (name: string) => Buffer.from(parts[name] ?? []).toString('latin1')
  const bytesOf = (xml: string) => Buffer.from(xml, 'latin1')
  const book = text(BOOK)
  const charts = tags(text('xl/_rels/workbook.xml.rels'), 'Relationship')
    .filter((tag) => attribute(tag, 'Type')?.endsWith('/chartsheet'))
    .map((tag) => attribute(tag, 'Id'))
  const unwanted = (sheet: string) =>
    /hidden/i.test(attribute(sheet, 'state') ?? '') || charts.includes(attribute(sheet, 'id'))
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
  for (const name of Object.keys(parts).filter((name) => /^xl\/worksheets\/[^/]+$/.test(name))) {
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
  return tags(/cellXfs\b.*?cellXfs>/s.exec(styles)?.[0] ?? '', 'xf').map((style) => {
    const format = formats.get(attribute(style, 'numFmtId')) ?? ''
    const [positive = ''] = format
      .replaceAll('&quot;', '"')
      .replace(/\[[^\]]*\]|_./g, '')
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
