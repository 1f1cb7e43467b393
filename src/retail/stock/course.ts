// The course of one level: what was on hand after each of its latest entries.

import { formatTime, type Sql } from 'evenkeel'
import { z } from 'zod'
import { formatQuantity, fromDecimal } from '../quantity.js'

const MOST_POINTS = 2000

export const course = z.object({
  points: z.array(z.object({ time: z.string(), onHand: z.string(), counted: z.boolean() })),
  more: z.boolean().describe('There are earlier entries.'),
})

interface Row {
  micros: number
  quantity: string
  counted: boolean
  /** What is on hand after the movements that come before the first count, or after them all. */
  anchor: string
}

export async function readCourse(sql: Sql, sku: string, branch: string): Promise<z.infer<typeof course>> {
  // One statement, so that the level and its entries are of one moment.
  const rows = await sql<Row>`
    with latest as (
      select dated_at, phase, number, quantity, kind = 'count' as counted from entries
      where sku = ${sku} and branch = ${branch} order by dated_at desc, phase desc, number desc limit ${MOST_POINTS + 1}
    )
    select to_micros(dated_at) as micros, quantity::text, counted, coalesce(
      (select on_hand_before(${sku}, ${branch}, dated_at, number)
       from (select * from latest where counted order by dated_at, number limit 1) first),
      (select on_hand from levels where sku = ${sku} and branch = ${branch})
    )::text as anchor
    from latest order by dated_at, phase, number`

  // Working back from the anchor spares adding up a long history that has no count.
  const firstCount = rows.findIndex(({ counted }) => counted)
  let onHand = fromDecimal(rows[0]?.anchor ?? '0')
  for (const { quantity } of firstCount < 0 ? rows : rows.slice(0, firstCount))
    onHand -= fromDecimal(quantity)
  const points = rows.map(({ micros, quantity, counted }) => {
    onHand = fromDecimal(quantity) + (counted ? 0n : onHand)
    return { time: formatTime(micros), onHand: formatQuantity(onHand), counted }
  })
  return { points: points.slice(-MOST_POINTS), more: points.length > MOST_POINTS }
}
