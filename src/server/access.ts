// Who may do what. Whatever a route or an app does not allow is refused.

import type { FastifyContextConfig } from 'fastify'
import type { Engine } from '../engine/engine.js'
import { quote } from '../engine/event/text.js'
import type { ValidEvent } from '../engine/intake/accept.js'
import type { PublishOptions } from '../engine/intake/intake.js'
import { Problem } from './problem.js'

/** Who sent a request. */
export type Caller =
  | {
      role: 'admin' | 'read-only'
      scope?: undefined
      /** The admin's token is that of a session of the console. */
      session?: true
    }
  | { role: 'scoped'; scope: string }

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller
  }
  interface FastifyContextConfig {
    /**
     * Which keys may use the route, beside the admin. With `all`, the route must itself keep a caller
     * to its `scope`. Default `read-only`. A read-only key never gets beyond GET.
     */
    keys?: 'none' | 'read-only' | 'all'
  }
}

/** How an app confines a key to a part of it, such as a branch or a tenant. */
export interface Access {
  /** Gives one spelling to a scope as a key is made. Throws a RangeError to reject it. */
  normalizeScope(text: string): string
  /** The scope that a `source` belongs to, if any. A key uses only its own, and so cannot use up another's ids. */
  scopeOfSource(source: string): string | undefined
  /** Sees every caller's events before they are stored. Throws `forbiddenEvent` for one that it may not send. */
  checkEvents(events: readonly ValidEvent[], caller: Caller, engine: Engine): unknown
}

/** The attribute that tells a handler the scope of the key that sent an event. The sender cannot choose it. */
export const SCOPE_ATTRIBUTE = 'keyscope'

export function forbidden(detail: string, members?: object): Problem {
  return new Problem(403, 'forbidden', detail, members)
}

/** Names the event and its field, as an invalid one is named. */
export function forbiddenEvent(
  events: readonly ValidEvent[],
  event: ValidEvent,
  field: string,
  problem: string,
): Problem {
  const index = events.indexOf(event)
  const { source, id } = event
  const detail = `Event ${index} (id ${quote(id)}): ${field} ${problem}. Nothing was stored.`
  return forbidden(detail, { index, source, id, field })
}

export function checkRole({ role, scope }: Caller, method: string, { keys }: FastifyContextConfig): void {
  if (role === 'admin') return
  if (keys === 'none') throw forbidden('This route needs the admin token.')
  if (role === 'read-only' && method !== 'GET' && method !== 'HEAD')
    throw forbidden('This key can only read.')
  if (role === 'scoped' && keys !== 'all')
    throw forbidden(`This route is not for a key that is confined to ${quote(scope)}.`)
}

/** What keeps a caller's events within its scope. */
export function confinement(engine: Engine, access: Access | undefined, caller: Caller): PublishOptions {
  const { scope } = caller
  if (scope === undefined) return { check: (events) => access?.checkEvents(events, caller, engine) }
  if (!access) throw forbidden('This app takes no events from a key that has a scope.')
  return {
    attributes: { [SCOPE_ATTRIBUTE]: scope },
    check(events) {
      const foreign = events.find(({ source }) => access.scopeOfSource(source) !== scope)
      if (!foreign) return access.checkEvents(events, caller, engine)
      const problem = `${quote(foreign.source)} does not belong to ${quote(scope)}, which this key is for`
      throw forbiddenEvent(events, foreign, 'source', problem)
    },
  }
}
