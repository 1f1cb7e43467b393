import type { Logger } from '../logger.js'

/** A leader's move or a rebalance is over sooner, and is nobody's concern. */
const PASSING_MS = 3000

/** What keeps a process from reading Kafka, by where it arose. A trouble that lasts is logged once, and so is its end. */
export class Troubles {
  readonly #bySource = new Map<unknown, { message: string; sinceMs: number; lasting: boolean }>()
  readonly #logger: Logger
  readonly #consumer: string

  constructor(logger: Logger, consumer: string) {
    this.#logger = logger
    this.#consumer = consumer
  }

  /** One that has lasted, if any has. */
  readonly current = (): string | undefined =>
    [...this.#bySource.values()].find(({ lasting }) => lasting)?.message

  /** Call it at every failed attempt. */
  raise(source: unknown, message: string): void {
    const sinceMs = this.#bySource.get(source)?.sinceMs ?? performance.now()
    const lasting = performance.now() - sinceMs >= PASSING_MS
    if (lasting && !this.current())
      this.#logger.error({ consumer: this.#consumer, error: message }, 'The consumer is waiting to resume')
    this.#bySource.set(source, { message, sinceMs, lasting })
  }

  clear(source: unknown): void {
    const lasted = this.#bySource.get(source)?.lasting
    this.#bySource.delete(source)
    if (lasted && !this.current()) this.#logger.info({ consumer: this.#consumer }, 'The consumer has resumed')
  }
}
