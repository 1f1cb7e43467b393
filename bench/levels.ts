import type { StockLevel } from '#dist/retail/stock/levels'
import { Sender } from './sender.js'
import { countWrong, type Results } from './workloads.js'

/** Reads every level over HTTP, as it stands or summed from its history, and throws unless each is as expected. */
export async function checkLevels(port: number, expected: Results, asOf?: Date): Promise<void> {
  const sender = await Sender.connect(port)
  const rows: { target: string; result: string }[] = []
  for (let after: string | null = ''; after !== null; ) {
    const page: { items: StockLevel[]; next: string | null } = JSON.parse(
      await sender.get(
        `/v1/stock?limit=1000${asOf ? `&asOf=${asOf.toISOString()}` : ''}${after && `&after=${after}`}`,
      ),
    )
    rows.push(
      ...page.items.map(({ sku, branch, onHand }) => ({ target: `${sku} ${branch}`, result: onHand })),
    )
    after = page.next
  }
  sender.close()
  const wrong = countWrong(expected, rows)
  if (wrong > 0) throw new Error(`${wrong} levels are wrong.`)
}
