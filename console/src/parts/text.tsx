// Whatever a sender wrote goes through one of these, which keep its direction apart from that of its surroundings.

import { type ReactNode, useEffect, useReducer } from 'react'
import { moment, quantity, relative } from '../format'

/** A key, a code or an id. */
export function Code({ children }: { children: ReactNode }): ReactNode {
  return <bdi className="code">{children}</bdi>
}

/** A message, in which each quoted value has a direction of its own. */
export function Prose({ children }: { children: string }): ReactNode {
  const parts = [...children.matchAll(/"((?:[^"\\]|\\.)*)"|[^"]+|"/gs)]
  return (
    <bdi className="prose" dir={directionOf(children)}>
      {parts.map(({ 0: text, 1: quoted, index }) =>
        quoted === undefined ? (
          text
        ) : (
          <span key={index}>
            "<bdi>{quoted}</bdi>"
          </span>
        ),
      )}
    </bdi>
  )
}

/** By most of its letters. By its first, an English message that opens with a Persian name would be turned round. */
function directionOf(text: string): 'ltr' | 'rtl' {
  const letters = text.replace(/"[^"]*"|\P{L}/gu, '')
  return letters.replace(/[\p{sc=Arabic}\p{sc=Hebrew}]/gu, '').length < letters.length / 2 ? 'rtl' : 'ltr'
}

export function Quantity({ of, signed }: { of: string; signed?: boolean }): ReactNode {
  const negative = of.startsWith('-')
  const tone = of === '0' ? 'faint' : negative && !signed ? 'negative' : ''
  return (
    <span className={`figure ${tone}`}>
      {signed && !negative && of !== '0' && '+'}
      {quantity(of)}
    </span>
  )
}

export function Time({ of, ago }: { of: string | null; ago?: boolean }): ReactNode {
  if (of === null) return <Nothing />
  return (
    <time dateTime={of} title={of}>
      {ago ? <Ago of={of} /> : moment(of)}
    </time>
  )
}

/** An answer that has not changed draws nothing anew, so this keeps its own time. */
function Ago({ of }: { of: string }): ReactNode {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0)
  useEffect(() => {
    const timer = setInterval(tick, 1000)
    return () => clearInterval(timer)
  }, [])
  return relative(of, Date.now())
}

export function Nothing(): ReactNode {
  return <span className="faint">–</span>
}

const TONES: Partial<Record<string, string>> = Object.fromEntries(
  Object.entries({
    good: 'applied live ready imported fulfilled shipped reserved enforce',
    warn: 'gap parked stale paused interrupted late low short partial behind undoing wrong-clock observe deduplicate refused',
    bad: 'failed reset conflict dead-letter negative discard discarded',
    info: 'throttled queued running sending pending importing paid count',
  }).flatMap(([tone, states]) => states.split(' ').map((state) => [state, tone])),
)

/** A state, in the same colour on every page. */
export function Badge({ of, children }: { of: string; children?: ReactNode }): ReactNode {
  return <span className={`badge ${TONES[of] ?? ''}`}>{children ?? of}</span>
}
