import type { Command } from 'commander'
import { type EffectDefinitions, email, webhook } from 'evenkeel'
import { ensureSecret } from './data-files.js'

export interface EffectFlags {
  webhook?: string
  webhookSecret?: string
  smtp?: string
  mailFrom: string
}

export function withEffectOptions(command: Command): Command {
  return command
    .option('--webhook <url>', 'where to post the effects named webhook')
    .option('--webhook-secret <secret>', 'signs them; the variable keeps it out of process lists')
    .option('--smtp <url>', 'the server that takes the effects named email')
    .option('--mail-from <address>', 'their sender', 'evenkeel@localhost')
}

/** A webhook is never sent unsigned: without a secret, one is made and kept in the data directory. */
export function effectsOf(
  { webhook: url, webhookSecret, smtp, mailFrom }: EffectFlags,
  data: string,
): EffectDefinitions {
  return {
    ...(url !== undefined && { webhook: webhook({ url, secret: webhookSecret ?? ensureSecret(data) }) }),
    ...(smtp !== undefined && { email: email({ url: smtp, from: mailFrom }) }),
  }
}
