import type { Command } from 'commander'
import { type EventResult, quote } from 'evenkeel'
import { flush, keepSending, type Post, type SendListeners } from '../../client/sender.js'
import { Spool } from '../../client/spool.js'
import type { Client } from '../client.js'
import { withClient } from '../connect.js'
import { readEvents } from '../event-input.js'
import { CommandError, explain } from '../failure.js'
import { appCommand, existingPlaceOf, notEmpty } from '../options.js'
import { number, plain, print, printJson } from '../output.js'
import { onSignal } from '../signals.js'

interface Options {
  spool: string
  follow?: boolean
  wait?: boolean
  json?: boolean
}

const WAIT_SECONDS = 30

export const sendCommand = appCommand(
  'send',
  'write CloudEvents to a spool on disk, and send all that it holds',
)
  .argument('[files...]', 'JSON, or an event a line; - is standard input')
  .option('--spool <dir>', 'where events wait', notEmpty, 'evenkeel-spool')
  .option('--follow', 'keep sending whatever is written to the spool, through any outage')
  .option('--wait', 'wait for the outcomes, and name the events that did not apply')
  .action(send)

async function send(
  paths: string[],
  { follow, wait, json, ...options }: Options,
  command: Command,
): Promise<void> {
  const spool = new Spool(options.spool)
  const report = { spooled: 0, sent: 0, setAside: 0, notApplied: [] as EventResult[] }
  const listeners: SendListeners = {
    onSent(results) {
      report.sent += results.length
      for (const result of results.filter(
        ({ status }) => status !== 'applied' && (wait || status !== 'queued'),
      )) {
        const { id, status, reason } = result
        if (!follow) report.notApplied.push(result)
        console.error(
          plain(`Event ${quote(id)}: ${status}, ${reason ?? `with no outcome after ${WAIT_SECONDS} s`}.`),
        )
      }
    },
    onSetAside(_, reason) {
      report.setAside++
      console.error(plain(`Set aside. ${reason}`))
    },
  }

  async function write(signal?: AbortSignal): Promise<void> {
    for (const path of paths) {
      for await (const events of readEvents(path, signal)) {
        await spool.append(events)
        report.spooled += events.length
      }
    }
  }

  const deliver = async (how: (post: Post) => Promise<unknown>): Promise<unknown> =>
    withClient(existingPlaceOf(command), async (client, engine) => {
      await engine?.consume()
      return how(postTo(client, wait))
    })

  try {
    if (follow) {
      const signal = onSignal()
      const onError = ({ message }: Error) => console.error(plain(`${message} Trying again.`))
      const sending = deliver((post) => keepSending(spool, post, { ...listeners, signal, onError }))
      let reading = true
      // Input is spooled to its end even if the key is turned away, since a pipe cannot be read again.
      sending.catch((error: unknown) => {
        if (reading && paths.includes('-'))
          console.error(`${explain(error)} The input is still being spooled.`)
      })
      await write(signal)
      reading = false
      await sending
    } else {
      await write()
      await deliver((post) => flush(spool, post, listeners)).catch((error: unknown) => {
        const cause = explain(error).replace(/^error: /, '')
        throw new CommandError(
          `${cause} What was not sent waits in ${spool.directory}, for the next "evenkeel send".`,
        )
      })
    }
  } finally {
    const { spooled, sent, setAside } = report
    await (json
      ? printJson(report)
      : print(`Spooled: ${number(spooled)}. Sent: ${number(sent)}. Set aside: ${number(setAside)}.\n`))
  }
  if (report.setAside > 0 && !follow)
    throw new CommandError(
      `Some events were set aside, in ${spool.setAsidePath}. Mend them, and send that file.`,
    )
}

function postTo(client: Client, wait: boolean | undefined): Post {
  return (body, signal) =>
    client.callOnce('events', { body, signal, waitSeconds: wait ? WAIT_SECONDS : undefined })
}
