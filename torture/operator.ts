import { setTimeout as sleep } from 'node:timers/promises'
import type { Replay } from 'evenkeel'
import type { Api } from './api.js'
import type { Dice } from './dice.js'
import type { History } from './history.js'

const CONSUMERS = ['stock', 'orders', 'trail']

/** Replays one consumer after another under the traffic, promotes each replay, and rolls some back. */
export async function operate(api: Api, history: History, dice: Dice, stop: AbortSignal): Promise<void> {
  /** A request whose answer was lost is made again, and may then no longer fit. */
  const request = (path: string, json = {}) => api.call(`replays/${path}`, { json, newest: true }, [404, 409])
  const list = async () => (await api.call<{ items: Replay[] }>('replays')).items

  async function follow(consumer: string, name: string, goal: Replay['goal']): Promise<boolean> {
    for (; ; await sleep(500)) {
      const { state, differences, error, promoted } = await api.call<Replay>(`replays/${consumer}/${name}`)
      if (state === 'interrupted') await request(`${consumer}/${name}/resume`)
      else if (state !== 'running') {
        // An earlier request that was given up on may have come late, and promoted another since.
        const reached = goal === 'promote' && state === 'ready' && promoted ? 'live' : state
        history.note({ is: 'replay', consumer, goal, state: reached, differences, error })
        return state !== 'failed'
      }
    }
  }

  async function promote(consumer: string, name: string): Promise<boolean> {
    await dice.wait(0, 2)
    await request(`${consumer}/${name}/promote`)
    return follow(consumer, name, 'promote')
  }

  for (let round = 0; !stop.aborted; round++) {
    const [consumer, name] = [CONSUMERS[round % CONSUMERS.length] as string, `replay-${round}`]
    await request(consumer, { into: name })
    const promoted = (await follow(consumer, name, 'compare')) && (await promote(consumer, name))
    // By name, which unlike the rollback route is safe to repeat.
    const previous = (await list()).find((replay) => replay.consumer === consumer && replay.previous)
    if (promoted && previous && dice.chance(0.5)) await promote(consumer, previous.name)
    for (const old of await list())
      if (old.state !== 'live') await request(`${old.consumer}/${old.name}/drop`)
    await dice.wait(1, 4)
  }
}
