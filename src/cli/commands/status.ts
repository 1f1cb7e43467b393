import type { Command } from 'commander'
import { quote, type Status } from 'evenkeel'
import { withClient } from '../connect.js'
import { appCommand, existingPlaceOf, silentAfterOption } from '../options.js'
import { number, plain, print, printJson, table } from '../output.js'

export const statusCommand = appCommand('status', 'show lag, alerts and counts')
  .addOption(silentAfterOption())
  .action(async ({ json }: { json?: boolean }, command: Command) => {
    const status = await withClient(existingPlaceOf(command), (client) => client.status())
    await (json ? printJson(status) : print(describe(status)))
  })

function describe({ store, log, lag, parked, alerts, hotKeys, consumers, effects }: Status): string {
  const counts = consumers.map(
    ({ name, lag, workers, parked, applied, refused, repeats, stale, conflicts }) => {
      const keys = Object.values(parked).reduce((sum, count) => sum + count)
      return [name, ...[lag, workers, keys, applied, refused, repeats, stale, conflicts].map(number)]
    },
  )
  const effectCounts = effects.map(({ name, waiting, failed, delivered }) => [
    name,
    ...[waiting, failed, delivered].map(number),
  ])
  const hottest = hotKeys.slice(0, 5).map(({ consumer, key, handled, waiting }) => {
    const throttled = waiting > 0 ? `, ${number(waiting)} throttled` : ''
    return `${quote(key)} (${consumer}, ${number(handled)} handled${throttled})`
  })
  const findings = consumers
    .filter(({ mode }) => mode !== 'enforce')
    .map(({ name, mode, findings }) => {
      const rows = findings.map(({ stream, kind, count, example }) => [stream, kind, number(count), example])
      const report =
        rows.length > 0
          ? `:\n${table([['STREAM', 'FINDING', 'COUNT', 'LATEST'], ...rows], 4)}`
          : ' nothing.\n'
      return `Consumer ${name} is in ${mode} mode, and has found${report}`
    })
  return [
    `Store: ${store}${log === 'kafka' ? ', with its log on Kafka' : ''}. Lag: ${number(lag)}. Parked: ${number(parked)}. Alerts: ${number(alerts.length)}.\n`,
    table(
      [
        ['CONSUMER', 'LAG', 'WORKERS', 'PARKED', 'APPLIED', 'REFUSED', 'REPEATS', 'STALE', 'CONFLICTS'],
        ...counts,
      ],
      1,
    ),
    ...(effects.length > 0
      ? [table([['EFFECT', 'WAITING', 'FAILED', 'DELIVERED'], ...effectCounts], 1)]
      : []),
    ...(hottest.length > 0 ? [`${plain(`Hottest keys: ${hottest.join(', ')}`)}\n`] : []),
    ...findings,
    ...alerts.map(({ kind, message }) => `${kind}: ${plain(message)}\n`),
  ].join('\n')
}
