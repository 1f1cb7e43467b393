// Preloaded into a process and its threads. Lists what is synced, and fails syncs while a flag file exists.

const fs = require('node:fs')
const { join } = require('node:path')

const { fsyncSync, openSync } = fs
const paths = new Map()

fs.openSync = (path, ...rest) => {
  const descriptor = openSync(path, ...rest)
  paths.set(descriptor, path)
  return descriptor
}
fs.fsyncSync = (descriptor) => {
  if (fs.existsSync(join(process.env.SYNC_WATCH, 'fail'))) throw new Error('EIO: i/o error, fsync')
  fsyncSync(descriptor)
  fs.appendFileSync(join(process.env.SYNC_WATCH, 'synced'), `${paths.get(descriptor)}\n`)
}
