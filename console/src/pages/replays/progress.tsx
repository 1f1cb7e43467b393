import type { Replay } from 'evenkeel'
import type { ReactNode } from 'react'
import { count, counted, duration } from '../../format'

export function Progress({ of: replay }: { of: Replay }): ReactNode {
  const { state, goal, events, total, position, livePosition } = replay
  if (state === 'live') return <span className="faint">These are the live tables.</span>
  const [done, whole] = total === null ? [position, livePosition] : [events, total]
  return (
    <div>
      <progress aria-label="Progress" max={whole || 1} value={whole === 0 ? 1 : done} />
      <small className="faint">
        {total === null ? counted(events, 'event') : `${count(events)} of ${counted(total, 'event')}`}
        {goal === 'promote' && state !== 'ready' && ' · goes live when it has caught up'}
        {state === 'running' && ` · ${outlook(replay)}`}
      </small>
    </div>
  )
}

function outlook({ goal, perSecond, secondsLeft }: Replay): string {
  if (secondsLeft === 0) return goal === 'compare' ? 'comparing' : 'promoting'
  if (secondsLeft === null) return perSecond === null ? 'starting' : 'not gaining on live'
  return `${duration(Math.ceil(secondsLeft), 1)} left`
}
