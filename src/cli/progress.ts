import { basename } from 'node:path'
import { SingleBar } from 'cli-progress'
import type { Replay } from 'evenkeel'
import { number, plain, print, printJson } from './output.js'

const LINE_EVERY_MS = 5000

interface Progress<Update> {
  update: Update
  clear(): void
}

/** A bar on standard error, begun anew for each label. Without a terminal, a line every few seconds. */
function progressBar(
  format: string,
): Progress<(label: string, done: number, total: number, detail?: string) => void> {
  let bar: SingleBar | undefined
  let shown: string | undefined
  const started = Date.now()

  const clear = (): void => {
    bar?.stop()
    bar = undefined
    shown = undefined
  }
  const update = (label: string, done: number, total: number, detail = ''): void => {
    if (!process.stderr.isTTY && Date.now() - started < LINE_EVERY_MS) return
    if (label !== shown) {
      clear()
      shown = label
      bar = new SingleBar({
        format: `{label} [{bar}] {percentage}%, ${format}`,
        barsize: 24,
        etaBuffer: 50,
        clearOnComplete: true,
        linewrap: true,
        noTTYOutput: true,
        notTTYSchedule: LINE_EVERY_MS,
      })
      bar.start(total, done, { label, detail })
    }
    bar?.setTotal(total)
    bar?.update(done, { detail })
  }
  return { update, clear }
}

/** Shows the progress of work on files, and prints each report as it comes; or without `describe`, all as JSON. */
export async function reportEach<Report>(
  work: (onProgress: (file: string, step: string, part: number) => void) => AsyncIterable<Report>,
  describe?: (report: Report) => string,
): Promise<Report[]> {
  const { update, clear } = progressBar('{eta_formatted} left')
  const reports: Report[] = []
  try {
    for await (const report of work((file, step, part) =>
      update(`${step.padEnd(9)} ${plain(basename(file))}`, part * 1e6, 1e6),
    )) {
      clear()
      reports.push(report)
      if (describe) await print(describe(report))
    }
  } finally {
    clear()
    // What was done before a later file failed is still reported.
    if (!describe && reports.length > 0) await printJson(reports)
  }
  return reports
}

export function demoProgress(): Progress<(sent: number, total: number) => void> {
  const { update, clear } = progressBar('{detail}')
  return { update: (sent, total) => update('Trading', sent, total, `${number(sent)} events sent`), clear }
}

export function replayProgress(): Progress<(replay: Replay) => void> {
  const { update, clear } = progressBar('{detail}')
  return {
    update(replay) {
      const { name, events, total, position, livePosition, perSecond } = replay
      const detail = `${number(events)} events, ${number(Math.round(perSecond ?? 0))}/s, ${outlook(replay)}`
      update(name, total === null ? position : events, total ?? livePosition, detail)
    },
    clear,
  }
}

function outlook({ error, goal, perSecond, secondsLeft }: Replay): string {
  if (error) return `held up: ${plain(error)}`
  if (secondsLeft === 0) return goal === 'compare' ? 'comparing' : 'promoting'
  if (secondsLeft === null) return perSecond === null ? 'starting' : 'not gaining on live'
  return `${secondsLeft < 100 ? `${Math.ceil(secondsLeft)} s` : `${number(Math.round(secondsLeft / 60))} min`} left`
}
