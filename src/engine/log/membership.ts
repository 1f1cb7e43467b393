import { Bell } from '../bell.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Membership, Partition } from './log.js'

/** Every member reckons the same shares from the same list, so there is no leader. */
function shareOf(member: string, members: readonly string[], partitions: readonly Partition[]): Partition[] {
  const place = members.indexOf(member)
  return partitions.filter(({ partition }) => partition % members.length === place)
}

export async function joinGroup(
  store: Store,
  group: { consumer: string; partitions: readonly Partition[]; leaseMs: number; onChange: () => void },
): Promise<Membership> {
  const { consumer, partitions, leaseMs, onChange } = group
  const renew = () => store.transaction((sql) => renewLease(sql, consumer, store.id, leaseMs))

  let members = await renew()
  store.hints.send('members')
  const bell = new Bell()
  const stopListening = store.hints.listen('members', bell.ring)
  let left = false

  const renewing = bell.repeat(
    leaseMs / 5,
    () => !left,
    async () => {
      // In an outage the share stays as it was. The consumer's own transactions report it.
      const now = await renew().catch(() => members)
      if (now.join() === members.join()) return
      members = now
      onChange()
    },
  )

  return {
    partitions: () => shareOf(store.id, members, partitions),
    async leave() {
      left = true
      stopListening()
      bell.ring()
      await renewing
      await store
        .transaction(
          (sql) => sql`delete from evenkeel.members where consumer = ${consumer} and member = ${store.id}`,
        )
        // Then the lease runs out by itself.
        .catch(() => {})
      store.hints.send('members')
    },
  }
}

/** Extends this member's lease, evicts those whose lease ran out, and lists the rest. */
async function renewLease(sql: Sql, consumer: string, member: string, leaseMs: number): Promise<string[]> {
  // A frozen process may still hold locks on its positions and keys. Ending its transactions frees them.
  await sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where usename = session_user and application_name in (
      select member from evenkeel.members where consumer = ${consumer} and member <> ${member} and expires_at < now()
    )`
  await sql`
    insert into evenkeel.members values (${consumer}, ${member}, clock_timestamp() + ${leaseMs} * interval '1 ms')
    on conflict (consumer, member) do update set expires_at = excluded.expires_at`
  await sql`
    delete from evenkeel.members where (consumer, member) in (
      select consumer, member from evenkeel.members
      where consumer = ${consumer} and expires_at < now() for update skip locked
    )`
  const rows = await sql<{ member: string }>`
    select member from evenkeel.members where consumer = ${consumer} and expires_at >= now() order by member`
  return rows.map((row) => row.member)
}

export async function countMembers(sql: Sql): Promise<Map<string, number>> {
  const rows = await sql<{ consumer: string; count: number }>`
    select consumer, count(*)::int from evenkeel.members where expires_at >= now() group by consumer`
  return new Map(rows.map(({ consumer, count }) => [consumer, count]))
}
