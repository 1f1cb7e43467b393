import type { Command } from 'commander'
import type { Loss } from 'evenkeel'
import { withClient } from '../connect.js'
import { appCommand, EvenkeelCommand, existingPlaceOf } from '../options.js'
import { asJson, asTable, plain, print, printJson, printPages } from '../output.js'
import { type Signed, signatureOf, withSignature } from './deciding.js'

const asLossTable = asTable<Loss>({
  none: 'No loss is on record. A worker finds one when it reaches it.',
  header: ['WHEN', 'CONSUMER', 'STATE', 'WHAT'],
  cells: ({ at, consumer, waiting, accepted, detail }) => [
    at,
    consumer,
    accepted ? `accepted by ${accepted.by}` : waiting ? 'waiting' : 'went on',
    detail,
  ],
})

const list = appCommand('list', 'list the losses, newest first').action(
  ({ json }: { json?: boolean }, command: Command) =>
    withClient(existingPlaceOf(command), (client) =>
      printPages(client.pages<Loss>('losses', {}), json ? asJson : asLossTable),
    ),
)

const accept = withSignature(
  appCommand('accept', 'let a consumer go on without the records that it waits for'),
)
  .argument('<consumer>')
  .action(async (consumer: string, options: Signed & { json?: boolean }, command: Command) => {
    const { body } = await withClient(existingPlaceOf(command), (client) =>
      client.call<{ accepted: Loss[] }>(`losses/${encodeURIComponent(consumer)}/accept`, {
        json: signatureOf(options),
      }),
    )
    if (options.json) await printJson(body)
    else await print(body.accepted.map(({ detail }) => `Accepted: ${plain(detail)}\n`).join(''))
  })

export const lossesCommand = new EvenkeelCommand('losses')
  .description('list what Kafka lost before it was read, and go on without it')
  .addCommand(list, { isDefault: true })
  .addCommand(accept)
