import { createContext, useContext } from 'react'
import type { z } from 'zod'
import type { consoleView } from '#dist/server/console/routes'

/** Who is signed in, and to what. */
export type Viewer = z.infer<typeof consoleView>

export const ViewerContext = createContext<Viewer>({
  role: 'read-only',
  version: '',
  pages: [],
  consumers: [],
})

export function useViewer(): Viewer {
  return useContext(ViewerContext)
}
