import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseJson } from '../engine/event/json.js'
import { utf8Text } from '../engine/event/text.js'
import { invalidOption } from '../engine/options.js'
import type { Case } from './result.js'

/** A file, or the `.json` files in a folder and below it. */
export function findFixtures(given: string | URL): string[] {
  const path = given instanceof URL ? fileURLToPath(given) : given
  if (!statSync(path).isDirectory()) return [path]
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /\.json$/i.test(name),
  )
  // A check of nothing would pass.
  if (names.length === 0) throw invalidOption(`There are no .json fixtures in ${path}.`)
  return names.sort().map((name) => join(path, name))
}

export function readFixture(path: string): Case {
  return parseJson(
    utf8Text(readFileSync(path), () => invalidOption('It is not UTF-8 text. Save it as UTF-8.')),
  ) as Case
}
