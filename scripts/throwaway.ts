import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export interface Launch {
  program: string
  args: string[]
  options?: SpawnOptions
  /** Asked again and again, with what the server has printed since it was started. */
  isReady(output: string): unknown
  withinMs: number
}

/** A server process and its folder. Both go with `remove`, or else when this process exits. */
export class Throwaway {
  readonly home: string
  readonly #name: string
  readonly #crashSignal: NodeJS.Signals
  #server: ChildProcess | undefined

  constructor(name: string, crashSignal: NodeJS.Signals, parent = tmpdir()) {
    this.home = mkdtempSync(join(parent, `evenkeel-${name.toLowerCase()}-`))
    this.#name = name
    this.#crashSignal = crashSignal
    process.once('exit', this.#removeNow)
  }

  async start({ program, args, options, isReady, withinMs }: Launch): Promise<void> {
    const log = join(this.home, 'log')
    const output = openSync(log, 'w')
    this.#server = spawn(program, args, { ...options, stdio: ['ignore', output, output] })
    for (const deadline = Date.now() + withinMs; this.running && Date.now() < deadline; await sleep(50)) {
      if (await isReady(readFileSync(log, 'utf8'))) return
    }
    throw new Error(`${this.#name} did not start:\n${readFileSync(log, 'utf8').slice(-4000)}`)
  }

  signal(signal: NodeJS.Signals): void {
    this.#server?.kill(signal)
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    if (this.#server && this.running && this.#server.kill(signal)) await once(this.#server, 'exit')
  }

  async remove(): Promise<void> {
    await this.stop(this.#crashSignal)
    await rm(this.home, { recursive: true, force: true, maxRetries: 10 })
    process.off('exit', this.#removeNow)
    this.#removeNow()
  }

  get running(): boolean {
    return this.#server?.exitCode === null && this.#server.signalCode === null
  }

  readonly #removeNow = (): void => {
    this.signal(this.#crashSignal)
    // The dying server deletes files too, and newer Nodes stop quietly at one that has gone.
    while (existsSync(this.home)) rmSync(this.home, { recursive: true, force: true, maxRetries: 10 })
  }
}
