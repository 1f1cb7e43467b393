import { type App, defineApp } from '../engine/app.js'
import type { Consumer } from '../engine/consumer/consumer.js'
import { messageOf } from '../engine/errors.js'
import { checkOptions, invalidOption } from '../engine/options.js'
import { findFixtures, readFixture } from './fixtures.js'
import { assertReplaysAlike } from './replay.js'
import { assertExpected, assertHandled, type Case, fail, type Result, type TestEvent } from './result.js'
import { run, toScript } from './run.js'
import { Sandbox } from './sandbox.js'
import { calm } from './schedule.js'
import { type ShakeOptions, shake } from './shake.js'

type RunOptions = Pick<Case, 'now'>

export interface TesterOptions {
  /** SQL that runs before the migrations, such as the tables of a consumer that has none of its own. */
  setup?: string
}

/** Starts a throwaway database for an app, or for a consumer that declares no effect. It takes a few seconds, so share one. */
export async function startTester(subject: App | Consumer, options: TesterOptions = {}): Promise<Tester> {
  checkOptions(options, ['setup'], (problem) => invalidOption(`startTester ${problem}.`))
  const app = 'consumers' in subject ? subject : defineApp({ consumers: [subject] })
  return new Tester(await Sandbox.open(app, options.setup ?? ''))
}

/** Runs an app's consumers through the real engine. Each call begins with an empty store, and no effect is delivered. */
export class Tester {
  readonly #sandbox: Sandbox
  readonly #startedAt = new Date()
  #last: Promise<unknown> = Promise.resolve()

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox
  }

  /** Delivers the events one by one, and returns all that came of them. */
  run(events: readonly TestEvent[], options: RunOptions = {}): Promise<Result> {
    return this.#inTurn(() => this.#run(events, options))
  }

  /** The same, and throws an `AssertionError` unless the result is as the case says. */
  async check(given: Case): Promise<Result> {
    const parts = ['events', 'now', 'outcomes', 'rows', 'effects', 'published', 'parked']
    checkOptions(given, parts, (problem) => invalidOption(`A case ${problem}.`))
    const { events, now, ...expected } = given
    const result = await this.run(events, { now })
    assertExpected(result, expected)
    return result
  }

  /** Checks each saved case in a file or a folder, and returns how many there are. The error names every one that fails. */
  async checkFixtures(path: string | URL): Promise<number> {
    const files = findFixtures(path)
    const failures: string[] = []
    for (const file of files) {
      try {
        await this.check(readFixture(file))
      } catch (error) {
        failures.push(`${file}: ${messageOf(error)}`)
      }
    }
    return failures.length > 0 ? fail(failures.join('\n\n')) : files.length
  }

  /** Delivers the events again and again: shuffled, repeated, delayed and with crashes. Throws the smallest case that fails. */
  shake(events: readonly TestEvent[], options: ShakeOptions = {}): Promise<void> {
    return this.#inTurn(async () => {
      const script = await toScript(this.#sandbox.app, events, options.now ?? this.#startedAt)
      await shake(script, (schedule) => run(this.#sandbox, script, schedule), options)
    })
  }

  /** Delivers the events, replays each consumer's journal into new tables, and throws if any row or outcome differs. */
  checkReplay(events: readonly TestEvent[], options: RunOptions = {}): Promise<void> {
    return this.#inTurn(async () => {
      assertHandled(await this.#run(events, options))
      await assertReplaysAlike(this.#sandbox)
    })
  }

  /** Deletes the database. The process cannot end before this is called. */
  stop(): Promise<void> {
    return this.#inTurn(() => this.#sandbox.close())
  }

  async #run(events: readonly TestEvent[], options: RunOptions): Promise<Result> {
    checkOptions(options, ['now'], (problem) => invalidOption(`The tester ${problem}.`))
    const script = await toScript(this.#sandbox.app, events, options.now ?? this.#startedAt)
    return run(this.#sandbox, script, calm([...events.keys()]))
  }

  /** Tests that run at once share one store. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#last.then(work, work)
    this.#last = turn
    return turn
  }
}
