import type { RaisedAlert } from 'evenkeel'
import type { ReactNode } from 'react'
import { useViewer } from '../../data/viewer'
import { count } from '../../format'
import { hrefOf, hrefWith, usePlace } from '../../navigation'
import { Card, Notice } from '../../parts/layout'
import { Prose } from '../../parts/text'

const SHOWN_AT_FIRST = 5
/** These stop something, and the others only ask for a look. */
const GRAVE = ['lost-records', 'stalled', 'failed', 'reset', 'gap', 'effect-failed', 'effects-held']

export function Alerts({ alerts }: { alerts: RaisedAlert[] }): ReactNode {
  const place = usePlace()
  const withStock = useViewer().pages.includes('stock')
  if (alerts.length === 0)
    return (
      <Notice tone="good">
        <strong>No alerts are open.</strong>
      </Notice>
    )

  const all = place.filters.alerts === 'all'
  // The first of each kind comes first, so that twenty gaps do not hide a failure.
  const ranked = alerts
    .map((alert, index) => ({
      alert,
      index,
      further: alerts.findIndex(({ kind }) => kind === alert.kind) < index,
      grave: GRAVE.includes(alert.kind),
    }))
    .sort((a, b) => Number(a.further) - Number(b.further) || Number(b.grave) - Number(a.grave))
  const toggle = (
    <a href={hrefWith(place, { alerts: all ? '' : 'all' })}>
      {all ? 'Show fewer' : `Show all ${count(alerts.length)}`}
    </a>
  )
  return (
    <Card title="Open alerts" aside={alerts.length > SHOWN_AT_FIRST && toggle}>
      <ul className="alerts">
        {ranked.slice(0, all ? undefined : SHOWN_AT_FIRST).map(({ alert, index, grave }) => {
          const href = engineHref(alert) ?? (withStock ? stockHref(alert) : undefined)
          return (
            <li key={index}>
              <span className={`badge ${grave ? 'bad' : 'warn'}`}>{alert.kind}</span>
              <p>
                <Prose>{alert.message}</Prose>
              </p>
              {href && (
                <a
                  className="button small"
                  href={href}
                  aria-label={`Open ${alert.kind} ${alert.subject ?? ''}`}
                >
                  Open
                </a>
              )}
            </li>
          )
        })}
      </ul>
    </Card>
  )
}

function engineHref({ kind, consumer, subject }: RaisedAlert): string | undefined {
  switch (kind) {
    case 'gap':
    case 'reset':
    case 'failed':
      return subject
        ? hrefOf('key', { consumer, key: subject })
        : hrefOf('parked', { consumer, reason: kind })
    case 'dead-letter':
      return hrefOf('set-aside')
    case 'conflict':
      return hrefOf('set-aside', { list: 'conflicts' })
    case 'stale':
      return hrefOf('set-aside', { list: 'stale' })
    case 'lost-records':
    case 'possible-loss':
      return hrefOf('set-aside', { list: 'losses' })
    case 'effect-failed':
      return hrefOf('effects', { name: subject, state: 'failed' })
    case 'effect-late':
    case 'effects-held':
      return hrefOf('effects', { name: subject })
  }
}

function stockHref({ kind, subject }: RaisedAlert): string | undefined {
  if (kind === 'negative-stock') return hrefOf('stock', { only: 'negative' })
  if (['silent-branch', 'late-movements', 'wrong-clock'].includes(kind))
    return hrefOf('branches', { branch: subject })
}
