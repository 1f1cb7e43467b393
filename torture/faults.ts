import { setTimeout as sleep } from 'node:timers/promises'
import type { LoopbackProxy } from '../scripts/proxy.js'
import type { Dice } from './dice.js'
import type { Member } from './member.js'
import type { Rig } from './rig.js'

/** By name. Each resolves once it is over, though the service may not have recovered yet. */
export type Faults = Record<string, (dice: Dice) => Promise<void>>

/** Those that strike the processes. They overlap with those that strike what the processes rely on. */
export function processFaults(rig: Rig): Faults {
  const { members } = rig
  async function kill(victims: Member[], dice: Dice): Promise<void> {
    await Promise.all(victims.map((member) => member.stop('SIGKILL')))
    await dice.wait(0, 2)
    await Promise.all(victims.map((member) => member.start()))
  }
  async function freeze(dice: Dice, leastSeconds: number, mostSeconds: number): Promise<void> {
    const member = dice.pick(members)
    member.freeze(true)
    await dice.wait(leastSeconds, mostSeconds)
    member.freeze(false)
  }

  return {
    'kill -9': (dice) => kill([dice.pick(members)], dice),
    SIGSTOP: (dice) => freeze(dice, 1, 5),
    ...(members.length > 1 && {
      'kill -9 of every process': (dice) => kill(members, dice),
      'SIGSTOP past the lease': (dice) => freeze(dice, 13, 16),
    }),
    async 'rolling restart with a migration'() {
      rig.release++
      for (const member of members) {
        await member.stop('SIGTERM')
        await member.start()
      }
    },
  }
}

export function surroundingFaults({ members, links, postgres, kafka, disk }: Rig): Faults {
  const fronts = members.map(({ front }) => front)
  return {
    ...networkFaults('client', fronts),
    ...networkFaults('database', links.database),
    ...networkFaults('broker', links.broker),
    ...(postgres && {
      'database restart': (dice) => restart(dice, postgres.stop('SIGINT'), postgres.start),
      'database crash': (dice) => restart(dice, postgres.stop('SIGQUIT'), postgres.start),
    }),
    ...(kafka && {
      'broker restart': (dice) => restart(dice, kafka.stop('SIGTERM'), kafka.start),
      'broker crash': (dice) => restart(dice, kafka.stop('SIGKILL'), kafka.start),
    }),
    ...(disk && {
      async 'full disk'(dice) {
        disk.fill()
        await dice.wait(2, 5)
        disk.free()
        // PostgreSQL ends if it has no room for its WAL.
        await sleep(1000)
        if (postgres && !postgres.running()) await postgres.start()
      },
    }),
  }
}

async function restart(dice: Dice, stopping: Promise<void>, start: () => Promise<void>): Promise<void> {
  await stopping
  await dice.wait(0, 3)
  await start()
}

function networkFaults(name: string, proxies: LoopbackProxy[]): Faults {
  if (proxies.length === 0) return {}
  return {
    // Several times over, for some to fall between a commit and its answer.
    async [`${name} connections cut`](dice: Dice) {
      for (let cuts = 0; cuts < 5; cuts++) {
        for (const proxy of proxies) proxy.cut()
        await dice.wait(0.2, 0.6)
      }
    },
    // What was held then arrives late, after its sender may have given up on it.
    async [`${name} connections stalled`](dice: Dice) {
      const proxy = dice.pick(proxies)
      proxy.stall(true)
      await dice.wait(2, 12)
      proxy.stall(false)
    },
    async [`${name} connections silenced for good`](dice: Dice) {
      dice.pick(proxies).silence()
      await dice.wait(5, 10)
    },
  }
}
