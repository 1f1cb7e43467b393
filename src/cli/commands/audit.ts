import type { Command } from 'commander'
import type { Audit, ConsumerAudit } from 'evenkeel'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { appCommand, existingPlaceOf } from '../options.js'
import { number, plain, print, printJson, table } from '../output.js'

const ROWS: [label: string, count: Exclude<keyof ConsumerAudit, 'name' | 'mismatches'>][] = [
  ['Taken in', 'taken'],
  ['  applied', 'applied'],
  ['  refused', 'refused'],
  ['  repeated', 'repeats'],
  ['  stale', 'stale'],
  ['  conflicting', 'conflicts'],
  ['  parked', 'parked'],
  ['  discarded', 'discarded'],
  ['  dead letters', 'deadLetters'],
  ['  filtered', 'filtered'],
]

export const auditCommand = appCommand(
  'audit',
  'account for every event, and check each level against its history',
).action(async ({ json }: { json?: boolean }, command: Command) => {
  const place = existingPlaceOf(command)
  const audit = await withClient(
    place,
    async (client) => {
      const { lag } = await client.status()
      if (lag > 0) console.error(`Events that are still waiting to be applied: ${number(lag)}.`)
      return (await client.call<Audit>('audit', { patient: true })).body
    },
    // The brokers would only tell the lag, so an audit does without them.
    { replayOnly: true },
  )
  await (json ? printJson(audit) : print(describe(audit)))
  if (!audit.ok) throw new CommandError('The audit found a mismatch.')
})

function describe({ ok, consumers }: Audit): string {
  const counts = ROWS.map(([label, count]) => [
    label,
    ...consumers.map((consumer) => number(consumer[count])),
  ])
  const mismatches = consumers.flatMap(({ name, mismatches }) =>
    mismatches.map(({ message }) => `${name}: ${plain(message)}\n`),
  )
  return `${table([['', ...consumers.map(({ name }) => name)], ...counts], 1)}\n${ok ? 'Every event is accounted for, and every check holds.\n' : mismatches.join('')}`
}
