/** Aborts on Ctrl-C or SIGTERM, which then no longer end the process by themselves. */
export function onSignal(): AbortSignal {
  const stopping = new AbortController()
  // `on`, not `once`: under npm, one Ctrl-C arrives twice.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort())
  return stopping.signal
}
