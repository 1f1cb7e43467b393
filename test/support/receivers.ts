// Real servers on loopback that keep what arrives.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { SMTPServer } from 'smtp-server'
import { expect, onTestFinished } from 'vitest'

export const SECRET = `whsec_${Buffer.from('a secret for the tests only').toString('base64')}`

/** `answer` returns a status, or a status and headers. It may hang. */
export async function httpReceiver(answer = (_call, _count) => 200) {
  const calls = []
  const server = createServer(async (request, response) => {
    const raw = await text(request)
    const { headers, method } = request
    const call = {
      method,
      headers,
      raw,
      id: headers['webhook-id'],
      body: raw && JSON.parse(raw),
      at: Date.now(),
    }
    calls.push(call)
    response.writeHead(...[await answer(call, calls.length)].flat()).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return { url: `http://127.0.0.1:${server.address().port}/hook`, calls }
}

/** `refuse` returns an SMTP code for a recipient that is not to be taken. */
export async function smtpReceiver(refuse = (_address) => undefined) {
  const mails = []
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onRcptTo({ address }, _, done) {
      const responseCode = refuse(address)
      done(responseCode && Object.assign(new Error('Not here'), { responseCode }))
    },
    async onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address)
      const raw = await text(stream)
      mails.push({
        to,
        raw,
        subject: /^Subject: (.*)$/m.exec(raw)?.[1],
        id: /^Message-ID: (.*)$/m.exec(raw)?.[1],
      })
      done()
    },
  })
  // A sender that is killed resets its connection.
  server.on('error', () => {})
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close())
  return { url: `smtp://127.0.0.1:${server.server.address().port}`, mails }
}

/** Resolves once an engine or a server has no lag, and every effect has been delivered or given up. */
export function drained(service) {
  const status = async () => (service.status ? service.status() : (await service.call('/v1/status')).body)
  const nothingWaits = ({ lag, effects }) => lag === 0 && effects.every(({ waiting }) => waiting === 0)
  return expect.poll(async () => nothingWaits(await status())).toBe(true)
}
