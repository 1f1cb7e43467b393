import {
  Activity,
  ArrowLeftRight,
  Boxes,
  CirclePause,
  ClipboardList,
  History,
  type LucideIcon,
  MailX,
  ScrollText,
  Search,
  Send,
  Store,
  Upload,
} from 'lucide-react'
import type { ComponentType } from 'react'
import type { Viewer } from './data/viewer'
import { EffectsPage } from './pages/effects'
import { FindPage } from './pages/find/find'
import { KeyPage } from './pages/find/key'
import { ImportPage } from './pages/imports/import'
import { ImportsPage } from './pages/imports/imports'
import { OverviewPage } from './pages/overview/overview'
import { DecisionsPage } from './pages/parked/decisions'
import { ParkedPage } from './pages/parked/parked'
import { SetAsidePage } from './pages/parked/set-aside'
import { ReplayPage } from './pages/replays/replay'
import { ReplaysPage } from './pages/replays/replays'
import { BranchesPage } from './pages/stock/branches'
import { LevelPage } from './pages/stock/level'
import { LevelsPage } from './pages/stock/levels'
import { OrdersPage } from './pages/stock/orders'
import { TransfersPage } from './pages/stock/transfers'

/** An entry of the menu, with its pages by their names in the URL. It leads to the first. */
export interface Section {
  label: string
  icon: LucideIcon
  pages: Record<string, ComponentType>
}

const ENGINE: Section[] = [
  { label: 'Overview', icon: Activity, pages: { '': OverviewPage } },
  { label: 'Parked keys', icon: CirclePause, pages: { parked: ParkedPage, key: KeyPage } },
  { label: 'Dead letters', icon: MailX, pages: { 'set-aside': SetAsidePage } },
  { label: 'Decisions', icon: ScrollText, pages: { decisions: DecisionsPage } },
  { label: 'Find', icon: Search, pages: { find: FindPage } },
  { label: 'Replays', icon: History, pages: { replays: ReplaysPage, replay: ReplayPage } },
  { label: 'Effects', icon: Send, pages: { effects: EffectsPage } },
]

const STOCK: Section[] = [
  { label: 'Levels', icon: Boxes, pages: { stock: LevelsPage, level: LevelPage } },
  { label: 'Branches', icon: Store, pages: { branches: BranchesPage } },
  { label: 'Transfers', icon: ArrowLeftRight, pages: { transfers: TransfersPage } },
  { label: 'Orders', icon: ClipboardList, pages: { orders: OrdersPage } },
  { label: 'Imports', icon: Upload, pages: { imports: ImportsPage, import: ImportPage } },
]

export function menuFor({ pages }: Viewer): Record<string, Section[]> {
  return pages.includes('stock') ? { Engine: ENGINE, Stock: STOCK } : { Engine: ENGINE }
}
