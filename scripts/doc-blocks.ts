import { readFileSync } from 'node:fs'

/** The code blocks of one language in a page, which is named from the project's root. */
export function blocks(language: string, page = 'README.md'): string[] {
  const text = readFileSync(new URL(`../${page}`, import.meta.url), 'utf8')
  return [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, own, code]) =>
    own === language ? (code as string) : [],
  )
}
