import type { Sighting, WaitingEvent } from 'evenkeel'
import type { ReactNode } from 'react'
import { duration } from '../../format'
import { Facts } from '../../parts/layout'
import { Payload } from '../../parts/payload'
import { Badge, Code, Nothing, Time } from '../../parts/text'

export function Version({
  of: { version, epoch },
}: {
  of: Pick<WaitingEvent, 'version' | 'epoch'>
}): ReactNode {
  if (version === null) return <Nothing />
  return (
    <span className="figure">
      {version}
      {Boolean(epoch) && <span className="faint"> of epoch {epoch}</span>}
    </span>
  )
}

export function Outcome({ status, reason }: { status: string; reason: string | null }): ReactNode {
  return (
    <span className="row">
      <Badge of={status} />
      {reason && <Code>{reason}</Code>}
    </span>
  )
}

/** An event's three times, and its JSON. */
export function SightingDetails({ of }: { of: Sighting }): ReactNode {
  const { source, stream, time, ingestedAt, processedAt, event } = of
  return (
    <>
      <Facts
        of={{
          Source: <Code>{source}</Code>,
          Stream: stream,
          Occurred: <Time of={time} />,
          Ingested: <Step at={ingestedAt} after={time} />,
          Processed: processedAt ? <Step at={processedAt} after={ingestedAt} /> : 'Not yet',
        }}
      />
      <Payload text={event} />
    </>
  )
}

function Step({ at, after }: { at: string; after: string | null }): ReactNode {
  const seconds = after === null ? -1 : (Date.parse(at) - Date.parse(after)) / 1000
  return (
    <>
      <Time of={at} /> {seconds >= 0 && <span className="faint">({duration(seconds)} later)</span>}
    </>
  )
}
