import { randomUUID } from 'node:crypto'
import type pg from 'pg'
import type { App } from '../app.js'
import { sqlOf } from '../database/sql.js'
import type { EventIdentity } from '../event/envelope.js'
import { withinCount } from '../intake/accept.js'
import { type JsonVersion, jsonVersion } from '../ordering/version.js'
import type { FurtherEvent } from './declarations.js'
import { PRODUCER, queueEffects } from './outbox.js'
import { checkPublications, toPublication } from './publications.js'

/** An event from a producer's transaction. Without an `id` it gets a random one. */
export type ProducedEvent = FurtherEvent & { source: string }

export interface Produced extends EventIdentity {
  /** False if an event of this source and id was published this way before. This one is then left out. */
  queued: boolean
  /** The version that it was given, if any. */
  version: JsonVersion | undefined
}

/** A connection of `pg`, or anything that runs a statement as one does. */
export interface ProducerClient {
  query(text: string, values: unknown[]): Promise<{ rows: unknown[] }>
}

/** Checks the events, and puts them in the outbox through the producer's own connection. */
export async function produce(
  app: App,
  client: ProducerClient,
  given: Iterable<ProducedEvent>,
): Promise<Produced[]> {
  const events = withinCount(given).map((event) => ({ ...event, id: event.id ?? randomUUID() }))
  const now = new Date().toISOString()
  const publications = events.map((event) => {
    const businessKey = JSON.stringify([event.source, event.id])
    const publication = toPublication(app, event, businessKey)
    // A restored store gives out versions that Kafka holds already. Undated, such an event could pass for a copy.
    const needsTime = publication.countedIn !== undefined && !event.time
    return needsTime ? toPublication(app, { ...event, time: now }, businessKey) : publication
  })
  await checkPublications(app, publications, { own: false })

  const sql = sqlOf(({ text, values = [] }) => client.query(text, values) as Promise<pg.QueryResult>)
  const queued = await queueEffects(sql, app, PRODUCER, publications)
  const versions = new Map(queued.map(({ index, version }) => [index, version]))
  return events.map(({ source, id }, index) => {
    const version = versions.get(index)
    return { source, id, queued: versions.has(index), version: version ? jsonVersion(version) : undefined }
  })
}
