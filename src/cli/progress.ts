import { basename } from 'node:path'
import { SingleBar } from 'cli-progress'
import type { OnProgress } from '../retail/import/import-files.js'

const LINE_EVERY_MS = 5000

/** A bar on standard error for each step of an import. Without a terminal, a line every few seconds. */
export function importProgress(): { update: OnProgress; clear(): void } {
  let bar: SingleBar | undefined
  let shown: string | undefined
  const started = Date.now()

  const clear = (): void => {
    bar?.stop()
    bar = undefined
    shown = undefined
  }
  const update: OnProgress = ({ file, step, done, total }) => {
    if (!process.stderr.isTTY && Date.now() - started < LINE_EVERY_MS) return
    const label = `${step.padEnd(9)} ${basename(file)}`
    if (label !== shown) {
      clear()
      shown = label
      bar = new SingleBar({
        format: '{label} [{bar}] {percentage}%, {eta_formatted} left',
        barsize: 24,
        etaBuffer: 50,
        clearOnComplete: true,
        linewrap: true,
        noTTYOutput: true,
        notTTYSchedule: LINE_EVERY_MS,
      })
      bar.start(total, done, { label })
    }
    bar?.update(done)
  }
  return { update, clear }
}
