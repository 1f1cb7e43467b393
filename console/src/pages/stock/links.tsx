import type { ReactNode } from 'react'
import { hrefOf } from '../../navigation'
import { Code } from '../../parts/text'

/** Leads to a level, and shows one of its two codes. */
export function LevelLink({
  sku,
  branch,
  show = 'sku',
}: {
  sku: string
  branch: string
  show?: 'sku' | 'branch'
}): ReactNode {
  return (
    <a href={hrefOf('level', { sku, branch })}>
      <Code>{show === 'sku' ? sku : branch}</Code>
    </a>
  )
}
