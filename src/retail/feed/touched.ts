import type { Engine, FollowedBatch } from 'evenkeel'
import { normalizeCode } from '../code.js'
import { stockConsumer } from '../stock/consumer.js'
import { levelId } from '../stock/ledger.js'
import { stock } from '../stock/stream.js'
import { loadTransfers } from '../stock/transfers/book.js'
import { transferKeyOf } from '../stock/transfers/rules.js'

/** Levels that may have changed, each with the position of the last batch that touched it. */
export class Touched {
  readonly #byBranch = new Map<string, Map<string, number>>()

  get branches(): Iterable<string> {
    return this.#byBranch.keys()
  }

  /** The `levelId`s of a branch, or of all, that were touched after a position. */
  levels(branch: string | undefined, after = 0): string[] {
    const ids: string[] = []
    for (const levels of branch === undefined ? this.#byBranch.values() : [this.#byBranch.get(branch) ?? []])
      for (const [id, position] of levels) if (position > after) ids.push(id)
    return ids
  }

  async add(engine: Engine, batches: readonly FollowedBatch[]): Promise<this> {
    const steps: { sku: string; id: string; type: string; position: number }[] = []
    for (const { mark, events } of batches) {
      for (const { stream, type, key: sku, data } of events) {
        if (stream !== stock.name) continue
        const { branch, transfer: id } = data as Record<'branch' | 'transfer', string>
        if (type.startsWith('StockTransfer')) steps.push({ sku, id, type, position: mark.position })
        else this.#touch(sku, normalizeCode(branch), mark.position)
      }
    }
    if (steps.length === 0) return this

    // Only a transfer's request names its branches.
    const found = await engine.read(stockConsumer, (sql) => loadTransfers(sql, steps))
    const transfers = new Map(found.map((transfer) => [transferKeyOf(transfer), transfer]))
    for (const step of steps) {
      const transfer = transfers.get(transferKeyOf(step))
      if (transfer) this.#touch(step.sku, transfer.to, step.position)
      if (transfer && step.type !== 'StockTransferReceived')
        this.#touch(step.sku, transfer.from, step.position)
    }
    return this
  }

  #touch(sku: string, branch: string, position: number): void {
    const levels = this.#byBranch.get(branch) ?? new Map<string, number>()
    const id = levelId(sku, branch)
    this.#byBranch.set(branch, levels.set(id, Math.max(position, levels.get(id) ?? 0)))
  }
}
