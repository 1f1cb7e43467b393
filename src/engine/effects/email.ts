import { Socket } from 'node:net'
import { messageOf } from '../errors.js'
import { quote } from '../event/text.js'
import { checkOptions, invalidOption } from '../options.js'
import { isLoopback } from '../urls.js'
import { DeliveryError, EFFECT_OPTIONS, type EffectDefinition, type EffectOptions } from './effect.js'

export interface EmailOptions extends EffectOptions {
  /** `smtp://USER:PASSWORD@HOST:PORT`, or `smtps://` for TLS from the first byte. */
  url: string
  /** The sender, as `shop@example.com` or `Shop <shop@example.com>`. */
  from: string
}

/** The payload of an email. */
export interface Email {
  /** One address, without a name. */
  to: string
  subject: string
  text?: string
  html?: string
}

/** An effect that sends its payload over SMTP. Every try has the same `Message-ID`. */
export function email(options: EmailOptions): EffectDefinition<Email> {
  const invalid = (problem: string) => invalidOption(`Email ${problem}.`)
  checkOptions(options, ['url', 'from', ...EFFECT_OPTIONS], invalid)
  const { url, from, ...trying } = options
  const server = URL.parse(url)
  if (!server?.hostname || !/^smtps?:$/.test(server.protocol))
    throw invalid('needs a URL like smtp://USER:PASSWORD@HOST:587, with special characters percent-encoded')
  const domain = /[^\s@<]@([^\s@<>]+)>?\s*$/.exec(from)?.[1]
  if (!domain) throw invalid(`needs a sender like shop@example.com, found ${quote(from)}`)
  // Or whoever strips STARTTLS from the server's greeting would be sent the password.
  const requireTLS = server.username !== '' && !isLoopback(server)

  return {
    // Mail servers limit the connections of one client.
    concurrency: 4,
    // A try that is given up while the server is accepting it makes a second mail.
    timeoutMs: 20_000,
    ...trying,
    async deliver(payload, { idempotencyKey, signal }) {
      const { to, subject, text, html } = checked(payload)
      const { createTransport } = await import('nodemailer')
      const socket = new Socket()
      signal.addEventListener('abort', () => socket.destroy())
      await createTransport({ url, requireTLS, socket })
        // As an object, `to` is not parsed, so it cannot turn out to be a list.
        .sendMail({
          from,
          to: { name: '', address: to },
          subject,
          text,
          html,
          messageId: `<${idempotencyKey}@${domain}>`,
        })
        .catch((error: { command?: string; code?: string; responseCode?: number }) => {
          // A refused login or sender is the set-up's fault, and mending that should mend them all.
          const final = Number(error.responseCode) >= 500 && ['RCPT TO', 'DATA'].includes(error.command ?? '')
          const code = error.responseCode ? `SMTP ${error.responseCode}` : error.code
          throw new DeliveryError(messageOf(error), { final, code })
        })
    },
  }
}

/** Only text will do: nodemailer would take an object as a file or a URL to fetch. */
function checked(payload: Email): Email {
  const invalid = (problem: string) => new DeliveryError(`An email ${problem}.`, { final: true })
  checkOptions(payload, ['to', 'subject', 'text', 'html'], invalid)
  const { to, subject, text = '', html = '' } = payload
  if ([to, subject, text, html].every((part) => typeof part === 'string')) return payload
  throw invalid('needs strings as to and subject, and as any text and html')
}
