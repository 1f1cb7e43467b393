import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Api } from './api.js'
import { CLIENTS } from './clients.js'
import { Dice } from './dice.js'
import { type Faults, processFaults, surroundingFaults } from './faults.js'
import { History } from './history.js'
import { operate } from './operator.js'
import { copyProduct, type Plant } from './product.js'
import { startReceiver } from './receiver.js'
import { type Mode, startRig } from './rig.js'
import { Sender } from './sender.js'
import { survey } from './survey.js'

/** A connection that went silent is given up after about a minute, and a pool may hold more than one. */
const SETTLE_WITHIN_MS = 240_000
/** From the last fault to the last answer. */
const END_WITHIN_MS = 600_000

export interface RunSetup {
  mode: Mode
  seed: number
  durationMs: number
  folder: string
  canMount: boolean
  plant?: Plant
}

/** Runs one mode under load and faults, and returns the path of its history. */
export async function run({ mode, seed, durationMs, folder, canMount, plant }: RunSetup): Promise<string> {
  const [product, path] = [join(folder, 'product'), join(folder, 'history.jsonl')]
  mkdirSync(product, { recursive: true })
  await copyProduct(product, plant)
  const history = new History(path)
  const diceOf = (actor: string) => new Dice(seed, `${mode} ${actor}`)
  const receiver = await startReceiver(history, diceOf('receiver'))
  const rig = await startRig({ mode, product, folder, webhook: receiver.url, canMount, history })
  const [stopping, deadline] = [new AbortController(), new AbortController()]
  const api = new Api(rig, history, deadline.signal)
  const startedMs = Date.now()

  /** Goes through all of its faults in a new order each round, and through the first round whatever the time. */
  async function strike(faults: Faults, dice: Dice): Promise<void> {
    const deck = Object.entries(faults).filter(([name]) => plant?.faults.includes(name) ?? true)
    const inTime = () => Date.now() < startedMs + durationMs
    for (let round = 0; deck.length > 0 && (round === 0 || inTime()); round++) {
      for (const [name, fault] of dice.shuffled(deck)) {
        await dice.wait(2, 8)
        if (round > 0 && !inTime()) return
        console.error(`${new Date().toISOString().slice(11, 19)} ${mode}: ${name}`)
        history.note({ is: 'fault', name })
        await fault(dice)
      }
    }
  }

  async function strikeAndStop(): Promise<void> {
    await Promise.all([
      strike(processFaults(rig), diceOf('processes')),
      strike(surroundingFaults(rig), diceOf('surroundings')),
    ])
    // The last fault's consequences should meet some traffic too.
    await diceOf('end').wait(3, 3)
    stopping.abort()
    const late = new Error(
      `The service had not answered everything ${END_WITHIN_MS / 1000} s after the last fault.`,
    )
    setTimeout(() => deadline.abort(late), END_WITHIN_MS).unref()
  }

  try {
    await Promise.all([
      strikeAndStop(),
      operate(api, history, diceOf('operator'), stopping.signal),
      ...Object.entries(CLIENTS).map(([name, client]) =>
        client(new Sender(name, api, history, diceOf(name)), stopping.signal),
      ),
    ])
    // A planted fault may leave keys parked for good.
    await survey(api, history, plant ? 15_000 : SETTLE_WITHIN_MS)
    return path
  } finally {
    await rig.remove()
    receiver.close()
    await history.close()
  }
}
