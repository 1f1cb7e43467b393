// The reads that must stay quick however long the history is, each about a level picked at random.

import { seeded } from '#dist/engine/seeded'
import { timed } from './figures.js'
import type { Sender } from './sender.js'
import { BRANCHES, DAYS, skuAt } from './workloads.js'

const random = seeded(7)

const QUESTIONS = {
  'A level': (sku, branch) => `/v1/stock?sku=${sku}&branch=${branch}`,
  "A branch's levels": (_, branch) => `/v1/stock?branch=${branch}`,
  "A level's history": (sku, branch) => `/v1/movements?sku=${sku}&branch=${branch}`,
  'A level as of a time': (sku, branch, time) => `/v1/stock?sku=${sku}&branch=${branch}&asOf=${time}`,
  "A branch's levels as of a time": (_, branch, time) => `/v1/stock?branch=${branch}&asOf=${time}`,
} satisfies Record<string, (sku: string, branch: string, time: string) => string>

export type Question = keyof typeof QUESTIONS
export const ALL_QUESTIONS = Object.keys(QUESTIONS) as Question[]

/** The milliseconds that an answer takes. `sent` is the share of the workload's days that has been sent. */
export function ask(sender: Sender, question: Question, sent: number): Promise<number> {
  const branch = Math.floor(random() * BRANCHES)
  const time = new Date(DAYS.fromMs + random() * sent * DAYS.lengthMs).toISOString()
  return timed(() => sender.get(QUESTIONS[question](skuAt(branch, random), `B${branch}`, time)))
}
