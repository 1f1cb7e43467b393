import type { Api } from './api.js'
import type { Dice } from './dice.js'
import type { History, Sent } from './history.js'

export type Draft = Omit<Sent, 'source' | 'id'>

const SOURCE = '/torture'
const REPEATED = 0.05

/** One client. It writes each event in the history before it sends it, and each answer as it comes. */
export class Sender {
  readonly dice: Dice
  readonly name: string
  readonly #api: Api
  readonly #history: History
  readonly #toRepeat: Sent[][] = []
  #count = 0

  constructor(name: string, api: Api, history: History, dice: Dice) {
    this.name = name
    this.#api = api
    this.#history = history
    this.dice = dice
  }

  /** Sends until they are acknowledged, and now and then sends an earlier request again. */
  async send(drafts: Draft[]): Promise<void> {
    await this.#deliver(drafts, false)
  }

  /** The same, until each has its outcome. */
  async ask(drafts: Draft[]): Promise<void> {
    await this.#deliver(drafts, true)
  }

  /** An event without an id cannot safely be sent twice. */
  async sendOnce(drafts: Draft[]): Promise<void> {
    const events = drafts.map((draft) => ({ source: SOURCE, ...draft }))
    const names = events.map((event) => this.#announce(() => event).name)
    const answer = await this.#api.once('events', { json: events.map(withSpecVersion) })
    if (!answer) return
    if (answer.status !== 202) throw new Error(`Unnamed events got ${JSON.stringify(answer)}`)
    for (const name of names) this.#history.note({ is: 'answer', name, status: 'queued' })
  }

  async #deliver(drafts: Draft[], waits: boolean): Promise<void> {
    if (drafts.length === 0) return
    const events = drafts.map((draft) => this.#announce((id) => ({ source: SOURCE, id, ...draft })).event)
    await this.#post(events, waits)
    if (this.dice.chance(REPEATED)) this.#toRepeat.push(events)
    if (this.dice.chance(REPEATED)) await this.#post(this.#toRepeat.shift() ?? events, waits)
  }

  #announce(make: (name: string) => Sent): { name: string; event: Sent } {
    const name = `${this.name}-${++this.#count}`
    const event = make(name)
    this.#history.note({ is: 'sent', name, event })
    return { name, event }
  }

  async #post(events: Sent[], waits: boolean): Promise<void> {
    for (let open = true; open; ) {
      const { results } = await this.#api.call<{ results: { id: string; status: string }[] }>('events', {
        json: events.map(withSpecVersion),
        waitSeconds: waits ? 3 : undefined,
      })
      for (const { id, status } of results) this.#history.note({ is: 'answer', name: id, status })
      open = waits && results.some(({ status }) => status === 'queued' || status === 'parked')
    }
  }
}

function withSpecVersion(event: Sent): object {
  return { specversion: '1.0', ...event }
}
