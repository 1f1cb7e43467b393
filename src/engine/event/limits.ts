/** About the most that a batch reads at once, from the log or from the queues. */
export const BATCH_BYTES = 8 * 1024 * 1024

/** What one event, and one call or request, may hold. */
export const limits = {
  eventBytes: 256 * 1024,
  eventDepth: 64,
  keyCharacters: 512,
  attributeCharacters: 2048,
  requestEvents: 10_000,
  requestBytes: 16 * 1024 * 1024,
} as const
