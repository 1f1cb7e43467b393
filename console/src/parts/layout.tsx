import { ChevronLeft, CircleAlert, CloudOff, type LucideIcon } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import type { Asked } from '../data/queries'
import { Prose } from './text'

/** As a new document would, so that the keyboard and a screen reader go on from the page's title. */
export function focusPage(): void {
  document.querySelector('h1')?.focus({ preventScroll: true })
}

interface PageProps {
  title: string
  /** Beside the title. */
  badges?: ReactNode
  about?: ReactNode
  back?: [label: string, href: string]
  actions?: ReactNode
  children: ReactNode
}

export function Page({ title, badges, about, back, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Evenkeel`
    focusPage()
    scrollTo(0, 0)
  }, [title])
  return (
    <>
      {back && (
        <a className="back" href={back[1]}>
          <ChevronLeft /> {back[0]}
        </a>
      )}
      <header className="page-head">
        <div>
          <div className="row">
            <h1 tabIndex={-1}>
              <bdi>{title}</bdi>
            </h1>
            {badges}
          </div>
          {about && <p>{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </>
  )
}

export function Card({
  title,
  aside,
  children,
}: {
  title?: ReactNode
  aside?: ReactNode
  children: ReactNode
}): ReactNode {
  return (
    <section className="card">
      {title && (
        <header>
          <h2>{title}</h2>
          {aside && <div className="row">{aside}</div>}
        </header>
      )}
      {children}
    </section>
  )
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon
  title: string
  children?: ReactNode
}): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  )
}

export function Notice({
  tone,
  children,
}: {
  tone: 'good' | 'warn' | 'bad' | 'info'
  children: ReactNode
}): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      {children}
    </div>
  )
}

/** In an outage it keeps the last answer, which the page's banner marks as old. */
export function Loaded<Body>({
  from,
  children,
}: {
  from: Asked<Body>
  children: (body: Body) => ReactNode
}): ReactNode {
  const { data, error } = from
  if (data !== undefined && (!error || error.isOutage)) return children(data)
  if (!error) return <div className="loading" role="status" aria-busy aria-label="Loading" />
  return (
    <div className="failure">
      <Empty
        icon={error.isOutage ? CloudOff : CircleAlert}
        title={error.isOutage ? 'Not available now' : 'This cannot be shown'}
      >
        <Prose>{error.message}</Prose>
      </Empty>
    </div>
  )
}

export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(of)
        .filter(([, value]) => value != null && value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  )
}

interface StatProps {
  label: string
  value: ReactNode
  note?: ReactNode
  tone?: 'warn' | 'bad' | false
  href?: string
}

export function Stat({ label, value, note, tone, href }: StatProps): ReactNode {
  const Box = href ? 'a' : 'div'
  return (
    <Box className={`stat ${tone || ''}`} href={href}>
      <span>{label}</span>
      <strong>{value}</strong>
      {note && <small>{note}</small>}
    </Box>
  )
}
