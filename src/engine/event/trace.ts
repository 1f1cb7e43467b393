// W3C Trace Context, as the distributed tracing extension of CloudEvents carries it.

import { limits } from './limits.js'

export interface Trace {
  readonly traceparent: string
  readonly tracestate?: string
}

const TRACEPARENT =
  /^(?!ff)([0-9a-f]{2})-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,200})?$/
/** What a header can carry, up to the length that the standard asks everyone to pass on. */
const TRACESTATE = /^[ -~]{1,512}$/

/** The trace that attributes or headers name. One that is malformed is passed over, as the standard asks. */
export function traceOf(fields: { traceparent?: unknown; tracestate?: unknown }): Trace | undefined {
  const { traceparent, tracestate } = fields
  if (typeof traceparent !== 'string') return undefined
  const [, version, more] = TRACEPARENT.exec(traceparent) ?? []
  if (!version || (version === '00' && more)) return undefined
  return typeof tracestate === 'string' && TRACESTATE.test(tracestate)
    ? { traceparent, tracestate }
    : { traceparent }
}

/** An event's JSON with the trace of the message that brought it, unless it has its own or no room for one. */
export function withTrace(
  json: Buffer,
  attributes: Readonly<Record<string, unknown>>,
  trace: Trace | undefined,
): Buffer {
  if (!trace || 'traceparent' in attributes || 'tracestate' in attributes) return json
  const members = Buffer.from(`,${JSON.stringify(trace).slice(1)}`)
  const traced = Buffer.concat([json.subarray(0, json.lastIndexOf('}')), members])
  return traced.length > limits.eventBytes ? json : traced
}
