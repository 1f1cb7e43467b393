import type { Command } from 'commander'
import type { Status } from 'evenkeel'
import { withClient } from '../connect.js'
import { EvenkeelCommand, existingPlaceOf, withClientOptions } from '../options.js'
import { number, print, printJson, table } from '../output.js'

export const statusCommand = withClientOptions(
  new EvenkeelCommand('status').description('show lag, alerts and counts'),
).action(async ({ json }: { json?: boolean }, command: Command) => {
  const status = await withClient(existingPlaceOf(command), (client) => client.status())
  await (json ? printJson(status) : print(describe(status)))
})

function describe({ store, lag, parked, alerts, consumers }: Status): string {
  const counts = consumers.map(({ name, lag, workers, applied, refused, repeats, conflicts }) => [
    name,
    ...[lag, workers, applied, refused, repeats, conflicts].map(number),
  ])
  return [
    `Store: ${store}. Lag: ${number(lag)}. Parked: ${number(parked)}. Alerts: ${number(alerts.length)}.\n`,
    table([['CONSUMER', 'LAG', 'WORKERS', 'APPLIED', 'REFUSED', 'REPEATS', 'CONFLICTS'], ...counts], 1),
    // A handler's error can quote an event, and so hold a terminal's control codes.
    ...alerts.map(({ kind, message }) => `${kind}: ${message.replace(/\p{Cc}/gu, ' ')}\n`),
  ].join('\n')
}
