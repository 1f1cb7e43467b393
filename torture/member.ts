import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { LoopbackProxy } from '../scripts/proxy.js'
import type { History } from './history.js'

const RESTART_AFTER_MS = 1000
const START_WITHIN_MS = 120_000

export interface MemberSetup {
  args: string[]
  /** Asked at each start. */
  release(): number
  env: NodeJS.ProcessEnv
  /** Where its clients reach it, whichever port it has now. */
  front: LoopbackProxy
  log: string
  history: History
}

/** One `evenkeel serve`, which is started again whenever it ends by itself, as a supervisor would. */
export class Member {
  readonly front: LoopbackProxy
  release = 0
  listening = false
  readonly #setup: MemberSetup
  #process: ChildProcess | undefined
  #wanted = false
  #restart: NodeJS.Timeout | undefined

  constructor(setup: MemberSetup) {
    this.#setup = setup
    this.front = setup.front
  }

  /** Resolves once it listens, or has had long enough. One that never does shows as a run that cannot settle. */
  async start(): Promise<void> {
    this.#wanted = true
    this.#spawn()
    for (const deadline = Date.now() + START_WITHIN_MS; !this.listening && Date.now() < deadline; )
      await sleep(100)
  }

  async stop(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    this.#wanted = false
    clearTimeout(this.#restart)
    if (this.#process?.kill(signal)) await once(this.#process, 'close')
  }

  freeze(frozen: boolean): void {
    this.#process?.kill(frozen ? 'SIGSTOP' : 'SIGCONT')
  }

  #spawn(): void {
    const { args, env, log, history } = this.#setup
    this.release = this.#setup.release()
    const child = spawn(process.execPath, args, { env: { ...env, TORTURE_RELEASE: String(this.release) } })
    this.#process = child
    const kill = () => child.kill('SIGKILL')
    process.once('exit', kill)

    let said = ''
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      appendFileSync(log, text)
      said = (said + text).slice(-4000)
    })
    child.stdout.on('data', (text: Buffer) => {
      const port = /listening on \S+:(\d+),/.exec(String(text))?.[1]
      if (!port) return
      this.front.target = Number(port)
      this.listening = true
    })
    child.on('close', (code, signal) => {
      process.off('exit', kill)
      appendFileSync(log, `${new Date().toISOString()} ended with ${signal ?? code}\n`)
      const phase = !this.listening ? 'starting' : this.#wanted ? 'serving' : 'stopping'
      if (this.#wanted || code) {
        history.note({ is: 'exit', phase, said: said.slice(Math.max(0, said.lastIndexOf('error: '))).trim() })
      }
      this.#process = undefined
      this.listening = false
      // Its port may go to another program.
      this.front.target = 0
      if (this.#wanted) this.#restart = setTimeout(() => this.#spawn(), RESTART_AFTER_MS)
    })
  }
}
