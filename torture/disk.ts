// A file system in memory, which can really be filled. It is mounted in a namespace that ends with the run.

import { execFileSync, spawnSync } from 'node:child_process'
import { appendFileSync, mkdtempSync, rmdirSync, rmSync, statfsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const ROOMY = 'size=50%'
const MIB = 1024 * 1024
const UNSHARE = [
  '--mount',
  ...(process.getuid?.() === 0 ? [] : ['--user', '--map-current-user', '--keep-caps']),
]

/** Runs this program again with mounts of its own, and exits as that does. It returns there, or where the system has no such thing. */
export function enterOwnMounts(): boolean {
  if (process.env.TORTURE_OWN_MOUNTS) return true
  if (spawnSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'none', tmpdir()]).status !== 0) return false
  const { status } = spawnSync(
    'unshare',
    [...UNSHARE, process.execPath, ...process.execArgv, ...process.argv.slice(1)],
    {
      stdio: 'inherit',
      env: { ...process.env, TORTURE_OWN_MOUNTS: '1' },
    },
  )
  process.exit(status ?? 1)
}

export class Disk {
  readonly path = mkdtempSync(join(tmpdir(), 'evenkeel-disk-'))
  readonly #filler = join(this.path, 'filler')

  constructor() {
    execFileSync('mount', ['-t', 'tmpfs', '-o', `${ROOMY},mode=711`, 'none', this.path])
    process.once('exit', this.remove)
  }

  /** Shrinks it to a little more than it holds, and takes the rest. */
  fill(): void {
    const { blocks, bfree, bsize } = statfsSync(this.path)
    this.#resize(`size=${(blocks - bfree) * bsize + 64 * MIB}`)
    try {
      for (const bytes = Buffer.alloc(MIB); ; ) appendFileSync(this.#filler, bytes)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error
    }
  }

  free(): void {
    this.#resize(ROOMY)
    rmSync(this.#filler)
  }

  readonly remove = (): void => {
    process.off('exit', this.remove)
    execFileSync('umount', ['--lazy', this.path])
    rmdirSync(this.path)
  }

  #resize(size: string): void {
    execFileSync('mount', ['--options-mode', 'ignore', '-o', `remount,${size}`, this.path])
  }
}
