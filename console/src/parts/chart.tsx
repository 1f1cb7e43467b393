import { type ReactNode, useEffect, useMemo, useRef, useState, useSyncExternalStore } from 'react'
import uPlot from 'uplot'
import 'uplot/dist/uPlot.min.css'
import { moment } from '../format'

const DARK = matchMedia('(prefers-color-scheme: dark)')

export interface Series {
  label: string
  /** The name of a colour of the style sheet. */
  colour: 'accent' | 'blue' | 'amber' | 'red' | 'violet'
  values: (number | null)[]
  /** `steps` holds each value until the next, and `marks` draws only dots. */
  shape?: 'area' | 'steps' | 'marks'
  /** What the legend says of a value, where the number would not be exact. */
  texts?: string[]
}

interface ChartProps {
  label: string
  timesMs: number[]
  series: Series[]
  format(value: number): string
  /** The axis goes up to this at least, so that a quiet spell looks quiet. */
  least?: number
  height?: number
}

/** Its legend gives the values under the pointer, or else the latest. */
export function Chart({ label, timesMs, series, format, least = 1, height = 168 }: ChartProps): ReactNode {
  const box = useRef<HTMLDivElement>(null)
  const plot = useRef<uPlot>(null)
  const [pointed, setPointed] = useState<number | null>(null)
  const dark = useSyncExternalStore(watchScheme, () => DARK.matches)
  const data = useMemo(
    () => [timesMs, ...series.map(({ values }) => values)] as uPlot.AlignedData,
    [timesMs, series],
  )

  // biome-ignore lint/correctness/useExhaustiveDependencies: new values go to the same plot, below
  useEffect(() => {
    const element = box.current as HTMLDivElement
    const options = optionsOf(series, format, least, setPointed)
    const made = new uPlot({ ...options, width: element.clientWidth, height }, data, element)
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }))
    observer.observe(element)
    plot.current = made
    return () => {
      observer.disconnect()
      made.destroy()
    }
  }, [dark, label])
  useEffect(() => plot.current?.setData(data), [data])

  const at = pointed ?? timesMs.length - 1
  return (
    <figure className="chart">
      <div ref={box} role="img" aria-label={label} style={{ height }} />
      <figcaption>
        {series.map(({ label, colour, values, texts }) => (
          <span key={label}>
            <i style={{ background: `var(--${colour})` }} />
            {label} <b>{values[at] == null ? '–' : (texts?.[at] ?? format(values[at]))}</b>
          </span>
        ))}
        {pointed !== null && timesMs[at] !== undefined && <span className="when">{moment(timesMs[at])}</span>}
      </figcaption>
    </figure>
  )
}

function optionsOf(
  series: readonly Series[],
  format: ChartProps['format'],
  least: number,
  onPoint: (index: number | null) => void,
): Omit<uPlot.Options, 'width' | 'height'> {
  const style = getComputedStyle(document.documentElement)
  const colourOf = (name: string) => style.getPropertyValue(`--${name}`)
  const axis = { stroke: colourOf('muted'), font: `11px ${style.fontFamily}`, ticks: { show: false } }
  return {
    ms: 1,
    padding: [10, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: { y: { range: (_, min, max) => [Math.min(0, min * 1.1), Math.max(least, max * 1.1)] } },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 26,
        space: 76,
        values: (_, ticks, __, ___, stepMs) =>
          ticks.map(new Intl.DateTimeFormat('en-GB', tickParts(stepMs)).format),
      },
      {
        ...axis,
        grid: { stroke: colourOf('line'), width: 1 },
        size: (_, labels) => 16 + 6.5 * Math.max(4, ...(labels ?? []).map(({ length }) => length)),
        space: 34,
        values: (_, ticks) => ticks.map((tick) => (tick === 0 ? '0' : format(tick))),
      },
    ],
    series: [
      {},
      ...series.map(({ colour, shape }): uPlot.Series => {
        const stroke = colourOf(colour)
        if (shape === 'marks')
          return { stroke, paths: () => null, points: { show: true, size: 9, fill: stroke } }
        return {
          stroke,
          width: 1.75,
          fill: shape && `${stroke}1f`,
          paths: shape === 'steps' ? uPlot.paths.stepped?.({ align: 1 }) : undefined,
          // A value between two holes has no line to show it.
          points: { show: false, size: 4, fill: stroke, filter: loneValues },
        }
      }),
    ],
  }
}

function loneValues({ data }: uPlot, series: number): number[] {
  const values = Array.from(data[series] ?? [])
  return values.flatMap((value, index) =>
    value != null && values[index - 1] == null && values[index + 1] == null ? index : [],
  )
}

function tickParts(stepMs: number): Intl.DateTimeFormatOptions {
  if (stepMs >= 28 * 86_400_000) return { month: 'short', year: 'numeric' }
  if (stepMs >= 86_400_000) return { day: 'numeric', month: 'short' }
  const clock = { hour: '2-digit', minute: '2-digit' } as const
  if (stepMs >= 6 * 3600_000) return { ...clock, weekday: 'short' }
  return stepMs >= 60_000 ? clock : { ...clock, second: '2-digit' }
}

function watchScheme(listener: () => void): () => void {
  DARK.addEventListener('change', listener)
  return () => DARK.removeEventListener('change', listener)
}
