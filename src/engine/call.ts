/** Runs one of an engine's public calls: not once it is stopping, and to its end before the store closes. */
export type Call = <T>(work: () => Promise<T>) => Promise<T>
