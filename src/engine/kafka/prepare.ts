import { Admin, findErrorBy } from '@platformatic/kafka'
import { createPositions, passTo, readPositions } from '../consumer/positions.js'
import { setUp } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import { checkMove, placeOnKafka, readPlacements } from '../log/placement.js'
import type { LogSetting, OpenLog } from '../log/setting.js'
import { Cluster } from './cluster.js'
import { answered, causeOf, isFromClient, unavailable } from './failures.js'
import { kafkaLog } from './kafka-log.js'
import { type KafkaSettings, nameOf } from './options.js'
import { findStarts } from './starts.js'
import { createTopics, placementsOf } from './topics.js'

/** Checks the cluster, makes the topics that are missing, and gives new consumers their first positions. */
export async function prepareKafkaLog(settings: KafkaSettings, setting: LogSetting): Promise<OpenLog> {
  const topics = new Map(
    setting.app.streams.map(({ name, topic }) => [name, topic ?? `${settings.prefix}.${name}`]),
  )
  const cluster = new Cluster(settings, topics)
  const addresses = settings.brokers.map(nameOf).join()
  let admin: Admin | undefined
  try {
    await cluster.refresh().catch((error: unknown) => {
      const message = `Cannot connect to Kafka at ${addresses}: ${causeOf(error)}. ${advice(error, settings)}`
      throw new EvenkeelError('broker-unavailable', message, { cause: error })
    })
    admin = new Admin({ ...cluster.clientOptions(), retries: 10 })
    await settleIn(admin, cluster, setting)
    return (store) => kafkaLog(store, cluster, setting)
  } catch (error) {
    await cluster.close()
    throw isFromClient(error) ? unavailable(`use Kafka at ${addresses}`, error) : error
  } finally {
    await admin?.close()
  }
}

async function settleIn(admin: Admin, cluster: Cluster, setting: LogSetting): Promise<void> {
  const { app, consumers, database, upgrade, logger } = setting
  const { placed, positions } = await setUp(database, async (sql) => {
    // A wrong option is named before it leaves topics behind.
    await checkMove(sql, placementsOf(cluster), setting)
    return {
      placed: await readPlacements(sql, [...cluster.topics.keys()]),
      positions: await readPositions(sql, consumers),
    }
  })
  // A look at the status must not make a deleted topic again.
  const creatable = app.streams.filter(({ name }) => upgrade || !placed.some(({ stream }) => stream === name))
  await createTopics(admin, cluster, creatable, logger)
  // This waits until every partition has a leader that can be reached.
  await cluster.offsets('end')
  const starts = await findStarts(admin, cluster, consumers, positions, setting)

  await setUp(database, async (sql) => {
    await checkMove(sql, placementsOf(cluster), setting)
    for (const place of placementsOf(cluster)) await placeOnKafka(sql, place, logger)
    for (const { consumerId, first, replaces, begins } of starts) {
      if (replaces.length > 0) await passTo(sql, consumerId, replaces, first, begins)
      await createPositions(sql, consumerId, first)
    }
  })
}

/** Which option to look at, when the first contact fails. */
function advice(error: unknown, { tls, sasl }: KafkaSettings): string {
  if (answered(error, 'SASL_AUTHENTICATION_FAILED'))
    return `Check the user name, ${sasl?.username}, and its password.`
  if (answered(error, 'UNSUPPORTED_SASL_MECHANISM', 'ILLEGAL_SASL_STATE'))
    return `Check that this port takes SASL with ${sasl?.mechanism}.`
  const unreachable = ['connect', 'getaddrinfo'].some((call) => findErrorBy(error as Error, 'syscall', call))
  if (unreachable) return 'Check the address, and that the broker is running.'
  if (!tls) return `Check that this is Kafka 3.1 or later, and whether it needs TLS${sasl ? '' : ' or SASL'}.`
  const lacking = [...(tls.cert || tls.pfx ? [] : ['a client certificate']), ...(sasl ? [] : ['SASL'])]
  const needs = lacking.length > 0 ? `, and whether it needs ${lacking.join(' or ')}` : ''
  return `Check that this port takes TLS, that its certificate is trusted and is for this name${needs}.`
}
