import { setTimeout as sleep } from 'node:timers/promises'
import type { EventResult } from 'evenkeel'
import { type Page, Problem } from 'evenkeel/server'
import type { FastifyRequest } from 'fastify'
import type { StockService } from '../service.js'

const WAIT_SECONDS = 60
const TRIES_WHEN_BUSY = 8

/** What an import needs, from the routes of the server that it runs in, and with its caller's rights. */
export function ownService(request: FastifyRequest): StockService {
  async function call<Body>(path: string, payload?: unknown, tries = 1): Promise<Body> {
    const answer = await request.callRoute({
      method: payload === undefined ? 'GET' : 'POST',
      url: `/v1/${path}`,
      headers: { prefer: `wait=${WAIT_SECONDS}` },
      payload: payload as object | undefined,
    })
    const { statusCode: status } = answer
    if (status === 200) return answer.json()
    if (status === 202) throw tooSlow()
    if (status === 429 && tries < TRIES_WHEN_BUSY)
      return sleep(1000).then(() => call(path, payload, tries + 1))
    const { code, detail } = answer.json()
    throw new Problem(status, code, status === 429 ? `The server is overloaded. ${GO_ON}` : detail)
  }

  return {
    async catchUp() {
      if (!(await call<{ caughtUp: boolean }>('caught-up')).caughtUp) throw tooSlow()
    },
    ask: (check, question) => call(`imports/${check}`, question),
    async *list<Item>(path: string, query: Record<string, string | undefined>) {
      const given = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined)
      for (let after: string | null = ''; after !== null; ) {
        const page: Page<Item> = await call(
          `${path}?${new URLSearchParams([...given, ['limit', '1000'], ['after', after]])}`,
        )
        yield* page.items
        after = page.next
      }
    },
    settle: async (events) => (await call<{ results: EventResult[] }>('events', events)).results,
  }
}

const GO_ON = 'Doing the same again is safe, and goes on from where this stopped.'

function tooSlow(): Problem {
  return new Problem(503, 'lagging', `The consumers have not caught up within ${WAIT_SECONDS} s. ${GO_ON}`)
}
