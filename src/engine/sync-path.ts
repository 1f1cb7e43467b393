import fs from 'node:fs'

/** Syncs a file or a directory by its path. */
export function syncPath(path: string): void {
  // Windows cannot sync a directory, and syncs only files that are open for writing.
  const windows = process.platform === 'win32'
  if (windows && fs.statSync(path).isDirectory()) return
  const descriptor = fs.openSync(path, windows ? 'r+' : 'r')
  try {
    fs.fsyncSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}
