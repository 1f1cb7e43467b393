// A run works on a copy of the built package. So a fault can be planted in it, and the product has no switch for that.

import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { transformWithOxc } from 'vite'

export interface Plant {
  file: string
  code: string
  becomes: string
  /** The checker must find this. */
  shows: string
  /** The only faults that it needs. */
  faults: string[]
  /** For one that shows only in a race. */
  durationMs?: number
}

export const PLANTS: Record<string, Plant> = {
  'no-inbox': {
    file: 'engine/consumer/inbox.js',
    code: 'if (unclaimed.length === 0)',
    becomes: 'if (true)',
    shows: 'doubled',
    faults: ['kill -9'],
  },
  'no-fence': {
    file: 'engine/consumer/positions.js',
    code: 'if (moved !== moves.length)',
    becomes: 'if (false)',
    shows: 'doubled',
    faults: ['SIGSTOP past the lease'],
    durationMs: 75_000,
  },
  'no-version-check': {
    file: 'engine/ordering/plan.js',
    code: "if (ordering === 'version' && enforce)",
    becomes: 'if (false)',
    shows: 'out of order',
    faults: ['kill -9'],
  },
}

export async function copyProduct(folder: string, plant?: Plant): Promise<void> {
  for (const name of ['dist', 'package.json']) cpSync(name, join(folder, name), { recursive: true })
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'))
  // Compiled once, since a loader would slow every restart.
  const { code } = await transformWithOxc(readFileSync('torture/app.ts', 'utf8'), 'app.ts')
  writeFileSync(join(folder, 'app.js'), code)
  if (!plant) return

  const path = join(folder, 'dist', plant.file)
  const parts = readFileSync(path, 'utf8').split(plant.code)
  if (parts.length !== 2)
    throw new Error(`The fault cannot be planted: ${plant.file} must hold "${plant.code}" once.`)
  writeFileSync(path, parts.join(plant.becomes))
}
