// Drains a store's log in a process of its own, and prints the time and the memory that it took.

import { startEngine } from 'evenkeel'
import { pino } from 'pino'
import { app } from './parked-app.js'

export interface Drained {
  seconds: number
  peakMegabytes: number
  heapMegabytes: number
}

const engine = await startEngine(app, {
  database: String(process.argv[2]),
  consume: false,
  logger: pino({ level: 'silent' }),
})
const started = performance.now()
await engine.consume()
if (!(await engine.catchUp({ waitMs: 3600_000 }))) throw new Error('The consumer did not finish.')
const seconds = (performance.now() - started) / 1000

globalThis.gc?.()
const drained: Drained = {
  seconds,
  peakMegabytes: process.resourceUsage().maxRSS / 1024,
  heapMegabytes: process.memoryUsage().heapUsed / 2 ** 20,
}
console.log(JSON.stringify(drained))
await engine.stop()
