import type { ReactNode } from 'react'
import type { TrendPoint } from '#dist/server/signals/trend'
import { duration, rough } from '../../format'
import { usePlace } from '../../navigation'
import { Chart, type Series } from '../../parts/chart'
import { Tabs } from '../../parts/filters'
import { Card } from '../../parts/layout'

const LEGS = [
  ['', 'Ingested to processed'],
  ['occurred', 'Occurred to ingested'],
] as const

const FEWEST_POINTS = 30

export function Charts({ points: all }: { points: TrendPoint[] }): ReactNode {
  // A server that has just started would have its whole story in the charts' last few pixels.
  const first = all.findIndex(({ lag }) => lag !== null)
  const points = all.slice(Math.max(0, Math.min(first, all.length - FEWEST_POINTS)))
  const leg = usePlace().filters.delay === 'occurred' ? 'toIngested' : 'toProcessed'
  const timesMs = points.map(({ at }) => at)
  const line = (label: string, name: keyof TrendPoint, colour: Series['colour'], shape?: 'area'): Series => ({
    label,
    colour,
    shape,
    values: points.map((point) => point[name]),
  })
  return (
    <div className="columns">
      <Card title="Throughput" aside="Events a second">
        <Chart
          label="Events applied and refused a second"
          timesMs={timesMs}
          format={rough}
          series={[line('Applied', 'applied', 'accent', 'area'), line('Refused', 'refused', 'amber')]}
        />
      </Card>
      <Card title="Lag" aside="Events unread or throttled">
        <Chart
          label="Lag"
          timesMs={timesMs}
          format={rough}
          least={10}
          series={[line('Lag', 'lag', 'blue', 'area')]}
        />
      </Card>
      <Card title="Delay" aside={<Tabs name="delay" label="Which delay" choices={LEGS} />}>
        <Chart
          label="The median delay, and the 99th percentile"
          timesMs={timesMs}
          format={duration}
          least={0.1}
          series={[
            line('Median', `${leg}P50`, 'accent', 'area'),
            line('99th percentile', `${leg}P99`, 'violet'),
          ]}
        />
      </Card>
      <Card title="Repeats, gaps and stale events" aside="Events a second">
        <Chart
          label="Repeats, gaps, stale events and conflicts a second"
          timesMs={timesMs}
          format={rough}
          series={[
            line('Repeats', 'repeats', 'blue'),
            line('Gaps', 'gaps', 'amber'),
            line('Stale', 'stale', 'violet'),
            line('Conflicts', 'conflicts', 'red'),
          ]}
        />
      </Card>
    </div>
  )
}
