import { setTimeout as sleep } from 'node:timers/promises'
import type { History } from './history.js'
import type { Member } from './member.js'
import type { Rig } from './rig.js'

const ANSWER_WITHIN_MS = 8000

export interface Answer<Body> {
  status: number
  body: Body
}

export interface Call {
  json?: unknown
  waitSeconds?: number
  withinMs?: number
  /** Only a process of the newest release will do. */
  newest?: boolean
}

/** The service as a client behind a load balancer sees it. */
export class Api {
  readonly #rig: Rig
  readonly #history: History
  readonly #deadline: AbortSignal
  #turn = 0

  constructor(rig: Rig, history: History, deadline: AbortSignal) {
    this.#history = history
    this.#rig = rig
    this.#deadline = deadline
  }

  /** Undefined if there is no answer, or one that says to try again. The call may have been carried out all the same. */
  async once<Body>(path: string, call: Call = {}): Promise<Answer<Body> | undefined> {
    this.#deadline.throwIfAborted()
    const { json, waitSeconds, withinMs = ANSWER_WITHIN_MS, newest } = call
    const { members, release, token } = this.#rig
    const open = members.filter((member) => member.listening && (!newest || member.release === release))
    if (open.length === 0) return undefined
    const { front } = open[this.#turn++ % open.length] as Member
    try {
      const response = await fetch(`http://127.0.0.1:${front.port}/v1/${path}`, {
        method: json === undefined ? 'GET' : 'POST',
        body: JSON.stringify(json),
        headers: {
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          ...(waitSeconds && { prefer: `wait=${waitSeconds}` }),
        },
        signal: AbortSignal.timeout(withinMs),
      })
      const answer = { status: response.status, body: (await response.json()) as Body }
      // An outage is a 503. A 500 is a fault in the service.
      if (answer.status === 500) this.#history.note({ is: 'trouble', said: `${path} answered 500` })
      return answer.status >= 500 || answer.status === 429 ? undefined : answer
    } catch {
      return undefined
    }
  }

  /** Tries until there is an answer, and throws for one that is no success and not among `also`. */
  async call<Body>(path: string, call: Call = {}, also: number[] = []): Promise<Body> {
    for (; ; await sleep(200)) {
      const answer = await this.once<Body>(path, call)
      if (!answer) continue
      if (answer.status < 300 || also.includes(answer.status)) return answer.body
      throw new Error(`${path} answered ${answer.status}: ${JSON.stringify(answer.body)}`)
    }
  }

  async *all<Item>(path: string): AsyncGenerator<Item> {
    for (let after: string | null = ''; after !== null; ) {
      const page: { items: Item[]; next: string | null } = await this.call(
        `${path}?limit=1000&after=${after}`,
      )
      yield* page.items
      after = page.next
    }
  }
}
