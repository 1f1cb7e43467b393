import type { EventIdentity } from 'evenkeel'
import type { ReactNode } from 'react'
import { hrefOf } from '../../navigation'
import { Code, Nothing } from '../../parts/text'

export function KeyLink({
  of: { consumer, key },
}: {
  of: { consumer: string | null; key: string | null }
}): ReactNode {
  if (key === null) return <Nothing />
  return (
    <a href={consumer === null ? hrefOf('find', { key }) : hrefOf('key', { consumer, key })}>
      <Code>{key}</Code>
    </a>
  )
}

export function EventLink({
  of: { source, id },
}: {
  of: Record<keyof EventIdentity, string | null>
}): ReactNode {
  if (!source || !id) return <Nothing />
  return (
    <a href={hrefOf('find', { source, id })} title={`From ${source}`}>
      <Code>{id}</Code>
    </a>
  )
}

/** An event, in a sentence. */
export function EventName({ of: { type, id, source } }: { of: EventIdentity & { type: string } }): ReactNode {
  return (
    <>
      <Code>{type}</Code>{' '}
      <strong>
        <Code>{id}</Code>
      </strong>{' '}
      from <Code>{source}</Code>
    </>
  )
}
