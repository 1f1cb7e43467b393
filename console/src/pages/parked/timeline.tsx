import type { Span } from 'evenkeel'
import type { ReactNode } from 'react'
import { counted, quantity, versions } from '../../format'

/** A longer run shows only its two ends. */
const SPELT_OUT = 8n
const RUNS_BEHIND = 8
const RUNS_AHEAD = 16

/** A key's versions in their order, around the place where it stands. */
export function VersionTimeline({ spans, enforced }: { spans: Span[]; enforced: boolean }): ReactNode {
  const open = spans.findIndex(({ state }) => state === 'missing' || state === 'waiting')
  const here = open < 0 ? spans.length : open
  const [first, end] = [Math.max(0, here - RUNS_BEHIND), here + RUNS_AHEAD]
  return (
    <ol className="timeline" aria-label="Versions">
      {first > 0 && <Hidden runs={first} where="earlier" />}
      {spans.slice(first, end).map((span) => (
        <Run key={`${span.state} ${span.epoch} ${span.from}`} span={span} enforced={enforced} />
      ))}
      {spans.length > end && <Hidden runs={spans.length - end} where="later" />}
    </ol>
  )
}

function Run({ span, enforced }: { span: Span; enforced: boolean }): ReactNode {
  const { state, epoch } = span
  // A consumer that keeps no order would still apply them.
  const word = state === 'skipped' && !enforced ? 'not seen' : state
  const [from, to] = [BigInt(span.from), BigInt(span.to)]
  const length = to - from + 1n
  const long = length > SPELT_OUT
  const numbers = long ? [from] : Array.from({ length: Number(length) }, (_, step) => from + BigInt(step))
  return (
    <li className={state} aria-label={`${word}: ${versions(span)}`}>
      <div>
        {numbers.map((number) => (
          <b key={number}>{String(number)}</b>
        ))}
        {long && (
          <>
            <span>…</span>
            <b>{String(to)}</b>
          </>
        )}
      </div>
      <small>
        {long && `${quantity(String(length))} `}
        {word}
        {epoch !== 0 && `, epoch ${epoch}`}
      </small>
    </li>
  )
}

function Hidden({ runs, where }: { runs: number; where: string }): ReactNode {
  return (
    <li>
      <div>
        <b>…</b>
      </div>
      <small>{counted(runs, `${where} run`)}</small>
    </li>
  )
}
