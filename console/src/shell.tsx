import { notifyManager } from '@tanstack/react-query'
import { CloudOff, Compass, LogOut, Menu } from 'lucide-react'
import { type ReactNode, useEffect, useState, useSyncExternalStore } from 'react'
import type { ApiError } from './data/api'
import { queryClient, useStatus } from './data/queries'
import { keepToken } from './data/session'
import { useViewer } from './data/viewer'
import { count } from './format'
import { hrefOf, onNavigate, usePlace } from './navigation'
import { menuFor } from './pages'
import { Empty, focusPage, Page } from './parts/layout'

export function Shell(): ReactNode {
  const viewer = useViewer()
  const { page } = usePlace()
  const status = useStatus().data
  const outage = useOutage()
  const [menuOpen, setMenuOpen] = useState(false)
  useEffect(() => onNavigate(() => setMenuOpen(false)), [])

  const menu = menuFor(viewer)
  const current = Object.values(menu)
    .flat()
    .find(({ pages }) => Object.hasOwn(pages, page))
  const Shown = current?.pages[page] ?? NoSuchPage
  const tallies: Partial<Record<string, number>> = {
    Overview: status?.alerts.length,
    'Parked keys': status?.parked,
    Effects: status?.effects.reduce((sum, { failed }) => sum + failed, 0),
  }

  return (
    <div className="shell">
      <aside className={menuOpen ? 'open' : undefined}>
        <button type="button" className="skip button" onClick={focusPage}>
          Skip to the page
        </button>
        <div className="brand">
          <img src="icon.svg" alt="" width={26} height={26} />
          Evenkeel
          <button
            type="button"
            aria-label="Menu"
            aria-expanded={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          >
            <Menu />
          </button>
        </div>
        <nav aria-label="Main">
          {Object.entries(menu).map(([group, sections]) => (
            <div key={group}>
              <p>{group}</p>
              {sections.map((section) => (
                <a
                  key={section.label}
                  href={hrefOf(Object.keys(section.pages)[0] as string)}
                  aria-current={section === current && 'page'}
                >
                  <section.icon />
                  {section.label}
                  {Boolean(tallies[section.label]) && (
                    <span className="tally">{count(tallies[section.label] as number)}</span>
                  )}
                </a>
              ))}
            </div>
          ))}
        </nav>
        <footer>
          <div>
            <strong>{viewer.role === 'admin' ? 'Admin' : 'Read-only'}</strong>
            <small>
              Version {viewer.version} · {Intl.DateTimeFormat().resolvedOptions().timeZone}
            </small>
          </div>
          <button type="button" aria-label="Sign out" title="Sign out" onClick={() => keepToken(null)}>
            <LogOut />
          </button>
        </footer>
      </aside>
      <main>
        {outage && (
          <div className="outage" role="alert">
            <CloudOff />
            <p>
              <strong>{outage}</strong> What you see may be out of date. The console keeps trying.
            </p>
          </div>
        )}
        <div className="content">
          <Shown />
        </div>
      </main>
    </div>
  )
}

/** Why something on the screen could not be brought up to date, if that is so. */
function useOutage(): string | undefined {
  return useSyncExternalStore(
    watchQueries,
    () =>
      queryClient
        .getQueryCache()
        .findAll({ type: 'active' })
        .map(({ state }) => state.error as ApiError | null)
        .find((error) => error?.isOutage)?.message,
  )
}

function watchQueries(listener: () => void): () => void {
  return queryClient.getQueryCache().subscribe(notifyManager.batchCalls(listener))
}

function NoSuchPage(): ReactNode {
  return (
    <Page title="No such page">
      <Empty icon={Compass} title="Nothing is at this address">
        Go to <a href={hrefOf('')}>the overview</a>.
      </Empty>
    </Page>
  )
}
