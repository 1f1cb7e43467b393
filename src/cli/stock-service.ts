import type { EventResult } from 'evenkeel'
import type { Answer, Check, Question } from '../retail/import/ledger/checks.js'
import type { StockService } from '../retail/import/service.js'
import type { Client } from './client.js'

/** What an import needs, by way of the HTTP API. */
export function stockService(client: Client): StockService {
  return {
    catchUp: () => client.catchUp(),
    ask: async <Name extends Check>(check: Name, json: Question<Name>) =>
      (await client.call<Answer<Name>>(`imports/${check}`, { json })).body,
    async *list<Item>(path: string, query: Record<string, string | undefined>) {
      for await (const { items } of client.pages<Item>(path, query)) yield* items
    },
    async settle(json) {
      for (;;) {
        const { status, body } = await client.call<{ results: EventResult[] }>('events', {
          json,
          waitSeconds: 30,
        })
        if (status === 200) return body.results
        // Once they are settled, sending them again is the way to get every outcome in one answer.
        await client.catchUp()
      }
    },
  }
}
