import { EvenkeelError } from '../errors.js'
import type { Trace } from '../event/trace.js'
import { checkOptions, checkWholeNumber } from '../options.js'
import { completeRetryPolicy, type RetryPolicy } from '../retry-policy.js'

/** One try at an effect. */
export interface Delivery {
  /** The same on every try, after a restore too: 32 hex digits, made of the effect's name and business key. */
  readonly idempotencyKey: string
  readonly businessKey: string
  /** The key of the event behind it. Null for an effect of `onAlert`. */
  readonly key: string | null
  /** From 1. An operator's retry starts the count again. */
  readonly attempt: number
  /** The W3C trace context of the event behind it, if that had one. Its members are named as the headers are. */
  readonly trace: Trace | undefined
  /** Aborts when the try has timed out. Pass it on, or the call may still be under way during the next. */
  readonly signal: AbortSignal
}

export interface EffectDefinition<Payload = never> {
  /** Delivers it, or throws. It can be called again for an effect that it has delivered. */
  deliver: (payload: Payload, delivery: Delivery) => unknown
  /** How long one try may take. Default 10,000. */
  timeoutMs?: number
  /** How many keys' effects one process has under way. Default 16. */
  concurrency?: number
  /** Default: 50 attempts, with pauses from 1 s to 30 minutes, which is about 20 hours. */
  retry?: Partial<RetryPolicy>
}

/** How an effect is tried. The ready effects take these too. */
export type EffectOptions = Omit<EffectDefinition, 'deliver'>

export const EFFECT_OPTIONS = ['timeoutMs', 'concurrency', 'retry']

export interface Effect {
  readonly deliver: (payload: unknown, delivery: Delivery) => unknown
  readonly timeoutMs: number
  readonly concurrency: number
  readonly retry: RetryPolicy
}

/** Effects by name. `null` is one that this process cannot deliver, and that is queued only if another can. */
export type EffectDefinitions = Record<string, EffectDefinition | EffectDefinition['deliver'] | null>

/** Throw this from `deliver` to say when the next try should be, or that none can help. */
export class DeliveryError extends Error {
  override readonly name = 'DeliveryError'
  readonly retryAfterMs: number | undefined
  readonly final: boolean
  /** What the log says in place of the message, such as `HTTP 503`. */
  readonly code: string | undefined

  constructor(
    message: string,
    { retryAfterMs, final = false, code }: Partial<Advice & { code: string }> = {},
  ) {
    super(message)
    this.code = code
    this.retryAfterMs = retryAfterMs
    this.final = final
  }
}

export type Advice = Pick<DeliveryError, 'retryAfterMs' | 'final'>

const RETRY: RetryPolicy = { attempts: 50, firstPauseMs: 1000, longestPauseMs: 1_800_000 }

export function completeEffect(name: string, given: NonNullable<EffectDefinitions[string]>): Effect {
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `Effect ${name} ${problem}.`)
  const definition = typeof given === 'function' ? { deliver: given } : given
  if (typeof definition?.deliver !== 'function') throw invalid('must be a function, or have one as deliver')
  checkOptions(definition, ['deliver', ...EFFECT_OPTIONS], invalid)
  const { deliver, timeoutMs = 10_000, concurrency = 16, retry = {} } = definition
  checkWholeNumber('timeoutMs', timeoutMs, 3_600_000, invalid)
  checkWholeNumber('concurrency', concurrency, 1000, invalid)
  return {
    deliver: deliver as Effect['deliver'],
    timeoutMs,
    concurrency,
    retry: completeRetryPolicy(retry, invalid, RETRY),
  }
}
