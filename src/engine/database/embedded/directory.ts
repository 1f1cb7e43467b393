import { closeSync, existsSync, mkdirSync, openSync, readdirSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { EvenkeelError, hasCode, messageOf } from '../../errors.js'
import { syncPath } from '../../sync-path.js'

/** PGlite cannot open what another minor version wrote, so the folder's name says which one did. */
export const DATABASE_FOLDER = 'pglite-0.6'

export interface DataDirectory {
  databasePath: string
  unlock(): void
}

/**
 * Takes the data directory for this process alone: two PGlites on one directory lose commits.
 * The lock is the kernel's, so it ends with the process however that ends.
 */
export async function lockDirectory(directory: string): Promise<DataDirectory> {
  const path = resolve(directory)
  let descriptor: number | undefined
  try {
    const { tryLock } = await import('fs-native-extensions')
    if (mkdirSync(path, { recursive: true, mode: 0o700 })) syncPath(dirname(path))
    const lock = openSync(join(path, 'lock'), 'a+', 0o600)
    descriptor = lock
    if (!tryLock(lock)) {
      throw new EvenkeelError(
        'directory-in-use',
        `The data directory ${path} is in use by another Evenkeel process. Stop that one, or choose another directory.`,
      )
    }
    return { databasePath: findDatabase(path), unlock: () => closeSync(lock) }
  } catch (cause) {
    if (descriptor !== undefined) closeSync(descriptor)
    if (hasCode(cause, 'directory-in-use', 'store-too-new')) throw cause
    throw new EvenkeelError(
      'directory-unusable',
      `Cannot use ${path} as a data directory: ${messageOf(cause)}.`,
      { cause },
    )
  }
}

function findDatabase(path: string): string {
  const databasePath = join(path, DATABASE_FOLDER)
  const other = readdirSync(path).find((name) => /^pglite-[\d.]*\d$/.test(name) && name !== DATABASE_FOLDER)
  if (other) {
    throw new EvenkeelError(
      'store-too-new',
      `${path} holds a ${other} database, and this Evenkeel reads ${DATABASE_FOLDER}. Use the release that wrote it.`,
    )
  }
  // PGlite would make a new database over the remains.
  if (existsSync(databasePath) && !existsSync(join(databasePath, 'PG_VERSION'))) {
    throw new Error(`${DATABASE_FOLDER} has lost its PG_VERSION file; restore the directory from a copy`)
  }
  return databasePath
}
