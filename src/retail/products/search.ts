import { latinDigits } from '../code.js'
import { simplify } from '../text.js'

/** What a product is found by. No term holds a space, so none matches across the SKU and the name. */
export function searchText(sku: string, name: string): string {
  return `${fold(sku)} ${fold(name)}`
}

/** For `like`. A product's search text must match them all. */
export function searchPatterns(text: string): string[] {
  const terms = text
    .split(/\s+/)
    .map(fold)
    .filter((term) => term !== '')
  return terms.map((term) => `%${term.replaceAll('%', '\\%')}%`)
}

function fold(text: string): string {
  return latinDigits(simplify(text))
}
