import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { blocks } from '../../scripts/doc-blocks.js'
import { evenkeel, ROOT } from '../support/processes.js'
import { RUN } from './pages.js'

const PAGES = [
  '../README',
  '../CHANGELOG',
  ...readdirSync(`${ROOT}docs`).flatMap((name) => /(.*)\.md$/.exec(name)?.[1] ?? []),
]
const pathOf = (page) => join(ROOT, 'docs', `${page}.md`)
const read = (path) => readFileSync(path, 'utf8')

test('every block of commands or code is one that the tests run, or that CI runs at a smaller size', () => {
  const inCi = (block) =>
    block
      .trim()
      .split('\n')
      .every((line) => read(`${ROOT}.ci/run`).includes(/^npm run [\w:-]+/.exec(line)?.[0] ?? '\0'))
  const found = PAGES.flatMap((page) => {
    const counts = ['sh', 'js', 'sql']
      .map((language) => [
        language,
        blocks(language, `docs/${page}.md`).filter((block) => !inCi(block)).length,
      ])
      .filter(([, count]) => count > 0)
    return counts.length > 0 ? [[page, Object.fromEntries(counts)]] : []
  })
  expect(Object.fromEntries(found)).toEqual(RUN)
})

test('every link leads to a file and a heading, and the README to every page', () => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = PAGES.map(pathOf).flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))
      })
      .map(([link]) => `${page}: ${link}`),
  )
  expect(broken).toEqual([])
  expect(PAGES.slice(2).filter((page) => !read(pathOf('../README')).includes(`(docs/${page}.md)`))).toEqual(
    [],
  )
})

test('the reference lists the commands that there are', async () => {
  const named = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name).sort()
  const { stdout } = await evenkeel(['--help'])
  expect(named(read(pathOf('commands')), /^\| `evenkeel (\w+)/gm)).toEqual(
    named(stdout, /^ {2}(?!help)([a-z]+) /gm),
  )
})
