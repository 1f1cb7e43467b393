// All that says what is on the screen is in the URL: #/parked?reason=gap. In a fragment, no key reaches a proxy's log.

import { useMemo, useSyncExternalStore } from 'react'
import { type Query, toSearch } from './data/api'

export interface Place {
  page: string
  filters: Partial<Record<string, string>>
}

export function hrefOf(page: string, filters: Query = {}): string {
  return `#/${page}${toSearch(filters)}`
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(onNavigate, () => location.hash)
  return useMemo(() => placeOf(hash), [hash])
}

/** The same page with other filters, from the start of its list. */
export function hrefWith({ page, filters }: Place, changes: Query): string {
  return hrefOf(page, { ...filters, after: undefined, ...changes })
}

/** Adds no step to the browser's history, since every key that is typed may call it. */
export function setFilters(changes: Query): void {
  location.replace(hrefWith(placeOf(location.hash), changes))
}

function placeOf(hash: string): Place {
  const [, page = '', search] = /^#\/([^?]*)\??(.*)$/.exec(hash) ?? []
  return {
    page,
    filters: Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value !== '')),
  }
}

/** Returns the function that stops listening. */
export function onNavigate(listener: () => void): () => void {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}
