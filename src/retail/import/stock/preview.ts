import { formatTime } from 'evenkeel'
import { formatQuantity, fromDecimal, type Quantity } from '../../quantity.js'
import { levelId } from '../../stock/ledger.js'
import { MOST_PREVIEWED, type Preview } from '../job.js'
import type { Row } from '../reading/rows.js'
import type { StockService } from '../service.js'

interface Change {
  sku: string
  branch: string
  /** The sum of the movements, or what the latest count found. */
  quantity: Quantity
  countedAt?: number
}

/** Works out what rows would do to the first levels that they touch. It is given those that no later count absorbs. */
export class LevelPreview {
  readonly #counts: boolean
  readonly #changes = new Map<string, Change>()
  #more = false

  constructor(counts: boolean) {
    this.#counts = counts
  }

  add({ sku, branch, time: { micros }, ...row }: Row): void {
    const id = levelId(sku, branch)
    const known = this.#changes.get(id)
    const quantity = fromDecimal(row.quantity)
    if (!known && this.#changes.size === MOST_PREVIEWED) this.#more = true
    else if (!this.#counts)
      this.#changes.set(id, { sku, branch, quantity: quantity + (known?.quantity ?? 0n) })
    else if (micros >= (known?.countedAt ?? micros))
      this.#changes.set(id, { sku, branch, quantity, countedAt: micros })
  }

  async read(service: StockService): Promise<Preview> {
    const wanted = [...this.#changes].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, change]) => change)
    const { levels } = await service.ask('check-levels', {
      levels: wanted.map(({ sku, branch, countedAt }) => ({
        sku,
        branch,
        since: countedAt === undefined ? undefined : formatTime(countedAt),
      })),
    })
    const changes = wanted.map(({ sku, branch, quantity }, index) => {
      const { onHand = '0', moved = '0' } = levels[index] ?? {}
      const to = quantity + fromDecimal(this.#counts ? moved : onHand)
      return { sku, branch, from: formatQuantity(fromDecimal(onHand)), to: formatQuantity(to) }
    })
    return { changes: changes.filter(({ from, to }) => from !== to), more: this.#more }
  }
}
