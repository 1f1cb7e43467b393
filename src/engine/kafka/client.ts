import type { KafkaSettings } from './options.js'

// The client calls `Promise.withResolvers`, which Node has only from version 22.
if (!('withResolvers' in Promise)) {
  Object.defineProperty(Promise, 'withResolvers', {
    configurable: true,
    writable: true,
    value(this: PromiseConstructor) {
      const resolvers = {}
      const promise = new this((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
      return { promise, ...resolvers }
    },
  })
}

export const CLIENT_ID = 'evenkeel'

/** What every connection and client is made with. */
export function clientOptions({ brokers, tls, sasl }: KafkaSettings) {
  return {
    clientId: CLIENT_ID,
    bootstrapBrokers: brokers,
    tls,
    sasl,
    connectTimeout: 5000,
    // A connection that goes silent is replaced after this long.
    requestTimeout: 10_000,
    retries: 3,
    retryDelay: 200,
  }
}
