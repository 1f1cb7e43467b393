import { createReadStream, createWriteStream } from 'node:fs'
import { join } from 'node:path'
import { restore } from 'evenkeel'
import { scratchDirectory } from './stores.js'

export const newFile = () => join(scratchDirectory(), 'backup.gz')

export async function fileOf(engine, options = {}) {
  const path = newFile()
  await engine.backUp(createWriteStream(path), options)
  return path
}

export async function restored(path, store) {
  await restore(store, createReadStream(path))
  return store
}
