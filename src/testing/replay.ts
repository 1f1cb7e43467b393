import { hasHandler } from '../engine/consumer/consumer.js'
import type { Registered } from '../engine/consumer/registration.js'
import type { Store } from '../engine/database/store.js'
import { beginReplay, findReplay } from '../engine/replay/control.js'
import { listDifferences } from '../engine/replay/differences.js'
import { runReplay } from '../engine/replay/run.js'
import { fail } from './result.js'
import type { Sandbox } from './sandbox.js'

const NAME = 'check'
const SHOWN_DIFFERENCES = 10

/** Replays each consumer's journal as `evenkeel replay` would, and throws if the result is not the live one. */
export async function assertReplaysAlike({ store, consumers }: Sandbox): Promise<void> {
  const withTables = consumers.filter(
    ({ consumer }) => hasHandler(consumer) && (consumer.migrations ?? consumer.tables),
  )
  if (withTables.length === 0)
    fail('No consumer has migrations, or lists its tables, so there is nothing to replay.')
  for (const registered of withTables) await replay(store, registered)
}

async function replay(store: Store, registered: Registered): Promise<void> {
  const begun = await store.transaction(
    async (sql) => {
      const { replay } = await beginReplay(sql, registered, { into: NAME })
      await sql`update evenkeel.replays set turn = gen_random_uuid() where id = ${replay.id}`
      return findReplay(sql, registered, NAME)
    },
    { scripts: true },
  )
  await runReplay(store, registered, begun, new AbortController().signal)

  const { differences, otherOutcomes } = await store.transaction((sql) => findReplay(sql, registered, NAME))
  const start = `A replay of consumer ${registered.name}`
  if (otherOutcomes > 0) fail(`${start} gives events another outcome than they had: ${otherOutcomes}.`)
  if (!differences) return
  const first = await store.transaction((sql) =>
    listDifferences(sql, begun.id, { after: 0, limit: SHOWN_DIFFERENCES }),
  )
  const lines = first.map(
    ({ table, live, replay }) =>
      `  ${table}\n    live   ${JSON.stringify(live)}\n    replay ${JSON.stringify(replay)}\n`,
  )
  fail(
    `${start} differs from live, in ${differences} of its rows:\n${lines.join('')}A handler may depend only on the event and its own key's rows. List any column that need not agree in the consumer's tables.TABLE.ignore.`,
  )
}
