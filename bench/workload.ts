import { seeded } from '#dist/demo/seeded'

export const BRANCHES = 1200
const SKUS = 1000
const SKUS_A_BRANCH = 50
const REPEATED = 0.02
const LATE = 0.05

export interface Workload {
  /** CloudEvents as a log would hand them over, repeats included. */
  records: { key: string; json: string }[]
  /** The right level of each `SKU BRANCH`, tallied here and by none of the contestants. */
  levels: Map<string, number>
}

/** One of the SKUs that a branch carries. */
export function skuAt(branchNumber: number, random: () => number): string {
  return `SKU-${(branchNumber * 7 + Math.floor(random() * SKUS_A_BRANCH) * (SKUS / SKUS_A_BRANCH)) % SKUS}`
}

/** A day's sales across the chain, spread evenly over the keys, with repeats and late events. */
export function chainSales(count: number, seed: number): Workload {
  const random = seeded(seed)
  const below = (limit: number) => Math.floor(random() * limit)
  const dayStartMs = Date.now() - 48 * 3600_000
  const workload: Workload = { records: [], levels: new Map() }

  for (let index = 0; index < count; index++) {
    const earlier = workload.records[index - 1 - below(5000)]
    if (earlier && random() < REPEATED) {
      workload.records.push(earlier)
      continue
    }
    const branchNumber = below(BRANCHES)
    const branch = `B${branchNumber}`
    const key = skuAt(branchNumber, random)
    const delta = random() < 0.1 ? 24 : -1 - below(3)
    const timeMs = dayStartMs + (index / count) * 24 * 3600_000 - (random() < LATE ? below(6 * 3600_000) : 0)
    const event = {
      specversion: '1.0',
      source: `/branches/${branch}`,
      id: `${below(2 ** 30).toString(16)}-${index}`,
      type: 'StockMovementRecorded',
      subject: key,
      time: new Date(timeMs).toISOString(),
      data: { branch, delta },
    }
    workload.records.push({ key, json: JSON.stringify(event) })
    workload.levels.set(`${key} ${branch}`, (workload.levels.get(`${key} ${branch}`) ?? 0) + delta)
  }
  return workload
}
