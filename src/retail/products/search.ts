import { latinDigits } from '../code.js'
import { simplify } from '../text.js'

/** What a product is found by. No term holds a space, so none matches across the SKU and the name. */
export function searchText(sku: string, name: string): string {
  return `${fold(sku)} ${fold(name)}`
}

/** Each must be in a product's search text, as a pattern of `like`. */
export function searchTerms(text: string): string[] {
  return text
    .split(/\s+/)
    .map((word) => fold(word).replaceAll('%', '\\%'))
    .filter((term) => term !== '')
}

function fold(text: string): string {
  return latinDigits(simplify(text))
}
