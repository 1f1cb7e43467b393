// Each of these is bound to one filter in the URL.

import { Search } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { useViewer } from '../data/viewer'
import { count } from '../format'
import { hrefWith, setFilters, usePlace } from '../navigation'

const TYPING_PAUSE_MS = 250

/** The value is empty for the default. */
export type Choice = readonly [value: string, label: string, count?: number]

interface ChoiceProps {
  name: string
  label: string
  choices: readonly Choice[]
}

export function choicesOf(all: string, values: readonly string[]): Choice[] {
  return [['', all], ...values.map((value): Choice => [value, value])]
}

export function Tabs({ name, label, choices }: ChoiceProps): ReactNode {
  const place = usePlace()
  return (
    <nav className="tabs" aria-label={label}>
      {choices.map(([value, text, number]) => (
        <a
          key={value}
          href={hrefWith(place, { [name]: value })}
          aria-current={(place.filters[name] ?? '') === value}
        >
          {text}
          {Boolean(number) && <span className="tally">{count(number as number)}</span>}
        </a>
      ))}
    </nav>
  )
}

export function Select({ name, label, choices }: ChoiceProps): ReactNode {
  const chosen = usePlace().filters[name] ?? ''
  // A filter that is in force must show, even if the list no longer offers it.
  const shown: readonly Choice[] = choices.some(([value]) => value === chosen)
    ? choices
    : [...choices, [chosen, chosen]]
  return (
    <select aria-label={label} value={chosen} onChange={({ target }) => setFilters({ [name]: target.value })}>
      <Options of={shown} />
    </select>
  )
}

export function Options({ of }: { of: readonly Choice[] }): ReactNode {
  return of.map(([value, text]) => (
    <option key={value} value={value}>
      {text}
    </option>
  ))
}

export function ConsumerSelect(): ReactNode {
  const names = useViewer().consumers.map(({ name }) => name)
  return <Select name="consumer" label="Consumer" choices={choicesOf('All consumers', names)} />
}

export function SearchBox({ name, label, wide }: { name: string; label: string; wide?: boolean }): ReactNode {
  const inForce = usePlace().filters[name] ?? ''
  const [typed, setTyped] = useState(inForce)
  const sent = useRef(inForce)
  useEffect(() => {
    if (inForce !== sent.current) setTyped(inForce)
    sent.current = inForce
  }, [inForce])
  useEffect(() => {
    const timer = setTimeout(() => {
      if (typed.trim() === sent.current.trim()) return
      sent.current = typed.trim()
      setFilters({ [name]: sent.current })
    }, TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [name, typed])
  return (
    <label className={wide ? 'search wide' : 'search'}>
      <Search />
      <input
        type="search"
        dir="auto"
        aria-label={label}
        placeholder={label}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
    </label>
  )
}
