// Drains a store's log in a process of its own, and prints the time and the memory that it took.

import { startEngine } from 'evenkeel'
import { pino } from 'pino'
import { timed } from './figures.js'
import { app } from './parked-app.js'
import { drain } from './publish.js'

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
const seconds = (await timed(() => drain(engine))) / 1000

globalThis.gc?.()
const drained: Drained = {
  seconds,
  peakMegabytes: process.resourceUsage().maxRSS / 1024,
  heapMegabytes: process.memoryUsage().heapUsed / 2 ** 20,
}
console.log(JSON.stringify(drained))
await engine.stop()
