// Prints the verdict on a history as JSON. It shares no code with the product, and never talks to it.

import { createReadStream } from 'node:fs'
import { createInterface } from 'node:readline'
import type { Entry } from '../history.js'
import { check } from './check.js'

async function* entries(path: string): AsyncGenerator<Entry> {
  for await (const line of createInterface(createReadStream(path))) yield JSON.parse(line)
}

console.log(JSON.stringify(await check(entries(process.argv[2] as string)), null, 2))
