import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { App } from 'evenkeel'
import type { ServerOptions } from 'evenkeel/server'
import { messageOf } from '../engine/errors.js'
import { defineRetailApp, retailApi } from '../retail/app.js'
import { CommandError } from './failure.js'
import type { Place } from './options.js'

export interface Served extends Pick<ServerOptions, 'routes' | 'access' | 'pages'> {
  app: App
}

type Exports = Partial<Served> & { default?: App }

/** The app that a file exports by default, with any `routes` and `access`. Without a file, the retail app. */
export async function loadApp({ app: file, silentAfterHours }: Place): Promise<Served> {
  if (file === undefined) return { app: defineRetailApp({ silentAfterHours }), ...retailApi }
  // An empty variable must not quietly mean the retail app.
  if (file === '') throw new CommandError('--app (or EVENKEEL_APP) is empty.')
  const path = resolve(file)
  if (!existsSync(path)) throw new CommandError(`There is no app at ${path}.`)

  const exported: Exports = await import(pathToFileURL(path).href).catch((error: unknown) => {
    const { code, stack } = Object(error) as NodeJS.ErrnoException
    const hint =
      code === 'ERR_UNKNOWN_FILE_EXTENSION'
        ? '\nCompile it to JavaScript, or run with a loader: NODE_OPTIONS="--import tsx".'
        : ''
    // An error with a code says all that is needed. Any other is a fault in the file, to be found by its stack.
    throw new CommandError(`The app ${path} cannot be loaded: ${(!code && stack) || messageOf(error)}${hint}`)
  })
  // TypeScript that is compiled to CommonJS has its exports one level down.
  const {
    default: app,
    routes,
    access,
  } = Object(exported.default).__esModule ? (exported.default as Exports) : exported
  if (!(app?.streamOfType instanceof Map))
    throw new CommandError(`${path} must end with: export default defineApp({ consumers: [...] })`)
  if (routes !== undefined && typeof routes !== 'function')
    throw new CommandError(`The routes that ${path} exports must be a function: (api, engine) => { ... }`)
  return { app, routes, access }
}
