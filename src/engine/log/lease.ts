import { Bell } from '../bell.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { storableText } from '../event/text.js'

export interface Lease {
  /** The consumer's live processes, in one order for all of them. */
  members(): readonly string[]
  release(): Promise<void>
}

export interface LeaseTerms {
  consumer: string
  leaseMs: number
  onChange?: () => void
  /** What keeps this process from reading, for any process's status to show. */
  trouble?: () => string | undefined
}

/** Says, for as long as this process lives, that it works for a consumer. */
export async function holdLease(store: Store, terms: LeaseTerms): Promise<Lease> {
  const { consumer, leaseMs, onChange } = terms
  const renew = () => store.transaction((sql) => renewLease(sql, store.id, terms))

  let members = await renew()
  store.hints.send('members')
  const bell = new Bell()
  const stopListening = store.hints.listen('members', bell.ring)
  let released = false

  const renewing = bell.repeat(
    leaseMs / 5,
    () => !released,
    async () => {
      // In an outage the list stays as it was. The consumer's own transactions report it.
      const now = await renew().catch(() => members)
      if (now.join() === members.join()) return
      members = now
      onChange?.()
    },
  )

  return {
    members: () => members,
    async release() {
      released = true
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
async function renewLease(
  sql: Sql,
  member: string,
  { consumer, leaseMs, trouble }: LeaseTerms,
): Promise<string[]> {
  // A frozen process may still hold locks on its positions and keys. Ending its transactions frees them.
  await sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where usename = session_user and application_name in (
      select member from evenkeel.members where consumer = ${consumer} and member <> ${member} and expires_at < now()
    )`
  const said = trouble?.()
  await sql`
    insert into evenkeel.members
    values (${consumer}, ${member}, clock_timestamp() + ${leaseMs} * interval '1 ms', ${said && storableText(said)})
    on conflict (consumer, member) do update set expires_at = excluded.expires_at, trouble = excluded.trouble`
  await sql`
    delete from evenkeel.members where (consumer, member) in (
      select consumer, member from evenkeel.members
      where consumer = ${consumer} and expires_at < now() for update skip locked
    )`
  const rows = await sql<{ member: string }>`
    select member from evenkeel.members where consumer = ${consumer} and expires_at >= now() order by member`
  return rows.map((row) => row.member)
}

/** A row for each process that works for the consumer now. */
export function readMembers(sql: Sql, consumer: string): Promise<{ trouble: string | null }[]> {
  return sql`select trouble from evenkeel.members where consumer = ${consumer} and expires_at >= now()`
}
