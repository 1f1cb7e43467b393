import { Webhook } from 'standardwebhooks'
import { checkOptions, invalidOption } from '../options.js'
import { parseHttpUrl } from '../urls.js'
import { version } from '../version.js'
import { retryAfterMs } from './backoff.js'
import { DeliveryError, EFFECT_OPTIONS, type EffectDefinition, type EffectOptions } from './effect.js'

export interface WebhookOptions extends EffectOptions {
  url: string
  /** The key that signs: `whsec_` and base64. */
  secret: string
  headers?: Record<string, string>
}

const GONE = 410

/** An effect that posts its payload as JSON, signed as Standard Webhooks says. No error shows the URL, which may be a secret. */
export function webhook(options: WebhookOptions): EffectDefinition<unknown> {
  const invalid = (problem: string) => invalidOption(`A webhook ${problem}.`)
  checkOptions(options, ['url', 'secret', 'headers', ...EFFECT_OPTIONS], invalid)
  const { url, secret, headers, ...trying } = options
  const target = parseHttpUrl(url)
  if (!target) throw invalid('needs a URL like https://example.com/hooks, with no user name or password')
  // The errors of these two may quote what they were given.
  const made = <T>(make: () => T, problem: string): T => {
    try {
      return make()
    } catch {
      throw invalid(problem)
    }
  }
  const signer = made(
    () => new Webhook(secret),
    'needs a secret in base64, with or without whsec_ before it. To make one: openssl rand -base64 32',
  )
  const given = made(
    () => new Headers(headers),
    'has a header that HTTP cannot carry, such as one with a line break',
  )
  const own = { 'user-agent': `evenkeel/${version}`, ...Object.fromEntries(given) }

  return {
    ...trying,
    async deliver(payload, { idempotencyKey, trace, signal }) {
      const body = JSON.stringify(payload)
      const now = new Date()
      const response = await fetch(target, {
        method: 'POST',
        body,
        signal,
        // Following one would turn the POST into a GET, whose 200 would pass for a delivery.
        redirect: 'manual',
        headers: {
          ...own,
          ...trace,
          'content-type': 'application/json',
          'webhook-id': idempotencyKey,
          'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
          'webhook-signature': signer.sign(idempotencyKey, now, body),
        },
      })
      // The status is the whole answer, whatever becomes of the body.
      response.body?.cancel().catch(() => {})
      if (response.ok) return
      throw new DeliveryError(`The receiver answered ${response.status}.`, {
        code: `HTTP ${response.status}`,
        final: response.status === GONE,
        retryAfterMs: retryAfterMs(response.headers.get('retry-after'), Date.now()),
      })
    },
  }
}
