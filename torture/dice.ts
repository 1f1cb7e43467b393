import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { seeded } from '#dist/engine/seeded'

/** One actor's own random choices, so that they do not depend on how fast the others run. */
export class Dice {
  readonly #random: () => number

  constructor(seed: number, actor: string) {
    this.#random = seeded((hash('sha256', `${seed} ${actor}`, 'buffer').readUInt32BE() >>> 2) + 1)
  }

  chance(share: number): boolean {
    return this.#random() < share
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.#random() * (most - least + 1))
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items]
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1))
  }

  wait(leastSeconds: number, mostSeconds: number): Promise<void> {
    return sleep(this.between(leastSeconds * 1000, mostSeconds * 1000))
  }
}
