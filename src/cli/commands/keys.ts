import type { Command } from 'commander'
import { type AccessKey, type NewAccessKey, quote } from 'evenkeel'
import { messageOf } from '../../engine/errors.js'
import { readCode } from '../../retail/import/reading/codes.js'
import { pathOf } from '../client.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import {
  appCommand,
  asDefault,
  EvenkeelCommand,
  existingPlaceOf,
  notEmpty,
  placeOf,
  Selector,
} from '../options.js'
import { asJson, asTable, print, printJson, printPages, second, table } from '../output.js'
import { readLines, textOf } from '../text-input.js'

interface CreateOptions {
  branch?: string[]
  branches?: string
  readOnly?: boolean
  note?: string
  json?: boolean
}

const ALL = '(read-only)'

/** On the command line a key's scope is its branch. */
function shown<Key extends AccessKey>({ id, scope, ...rest }: Key): object {
  return { id, branch: scope, ...rest }
}

const asKeyTable = asTable<AccessKey>({
  none: 'No keys match.',
  header: ['ID', 'BRANCH', 'CREATED', 'REVOKED', 'NOTE'],
  cells: ({ id, scope, createdAt, revokedAt, note }) => [
    id,
    scope ?? ALL,
    second(createdAt),
    revokedAt ? second(revokedAt) : '',
    note ?? '',
  ],
})

const list = asDefault(appCommand('list', 'list the keys, without their tokens'))
  .addOption(new Selector('--branch <code>', "only this branch's").argParser(notEmpty))
  .action(({ branch, json }: { branch?: string; json?: boolean }, command: Command) =>
    withClient(existingPlaceOf(command), (client) =>
      printPages(
        client.pages<AccessKey>('keys', { scope: branch }),
        json ? (keys, place) => asJson(keys.map(shown), place) : asKeyTable,
      ),
    ),
  )

const create = appCommand('create', 'make keys, and show their tokens this once')
  .addOption(new Selector('--branch <codes...>', 'a key for each of these branches'))
  .addOption(
    new Selector('--branches <file>', 'the same for a file with a code on each line; - is standard input'),
  )
  .addOption(new Selector('--read-only', 'a key that reads everything and changes nothing'))
  .option('--note <text>', 'who or what it is for')
  .action(async ({ branch, branches, readOnly, note, json }: CreateOptions, command: Command) => {
    if ([branch, branches, readOnly].filter((given) => given !== undefined).length !== 1)
      throw new CommandError('Give one of --branch, --branches and --read-only.')
    const scopes = branches === undefined ? branch?.map(checkCode) : await readCodes(branches)
    const { body } = await withClient(placeOf(command), (client) =>
      client.call<{ keys: NewAccessKey[] }>('keys', {
        json: { scopes, readOnly, note },
        once: 'evenkeel keys',
      }),
    )
    if (json) {
      const keys = body.keys.map(shown)
      await printJson(readOnly || branch?.length === 1 ? keys[0] : keys)
      return
    }
    await print(
      table(
        [['ID', 'BRANCH', 'TOKEN'], ...body.keys.map(({ id, scope, token }) => [id, scope ?? ALL, token])],
        3,
      ),
    )
    console.error('Keep each token now. Only its hash is stored.')
  })

async function readCodes(path: string): Promise<string[]> {
  const lines: string[] = []
  for await (const more of readLines(path)) for (const line of more) lines.push(textOf(path, line))
  const wide = lines.findIndex((line) => /[,;\t"]|^(branch|store|shop|code)[ _-]?(code|id|e?s)?$/i.test(line))
  if (wide >= 0)
    throw new CommandError(
      `Line ${wide + 1} of ${path} looks like a header or a row of a table. Expected one code a line, with no header.`,
    )
  const codes = lines.filter((line) => line !== '').map(checkCode)
  if (codes.length === 0) throw new CommandError(`There are no codes in ${path}.`)
  return codes
}

function checkCode(text: string): string {
  try {
    if (/[,;]/.test(text)) throw new RangeError(`${quote(text)} looks like a list; put spaces between codes`)
    return readCode(text)
  } catch (error) {
    throw new CommandError(`The branch ${messageOf(error)}.`)
  }
}

const revoke = appCommand('revoke', 'end keys for good')
  .argument('<ids...>')
  .action((ids: string[], { json }: { json?: boolean }, command: Command) =>
    withClient(existingPlaceOf(command), async (client) => {
      const keys: AccessKey[] = []
      try {
        for (const id of ids)
          keys.push((await client.call<AccessKey>(pathOf('keys', id, 'revoke'), { json: {} })).body)
      } finally {
        if (keys.length > 0)
          await (json ? printJson(keys.map(shown)) : print(asKeyTable(keys, { first: true, last: true })))
      }
    }),
  )

export const keysCommand = new EvenkeelCommand('keys')
  .description('make, list and revoke the keys of branches and of read-only users')
  .addCommand(list, { isDefault: true })
  .addCommand(create)
  .addCommand(revoke)
