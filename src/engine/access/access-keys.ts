import { hash, randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Call } from '../call.js'
import type { Store } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import { quote, storableText } from '../event/text.js'
import { formatTime } from '../event/time.js'
import { invalidOption } from '../options.js'
import { type Grant, Grants, TRUSTED_FOR_MS } from './grants.js'

/** Lets a scanner for leaked secrets know a token, and spares the store a look for any other. */
const PREFIX = 'ek_'

/** What is stored of a key. Its token is not. */
export interface AccessKey {
  id: string
  /** The part of the app that it is confined to, such as a branch. Null for a key that reads all and changes nothing. */
  scope: string | null
  note: string | null
  createdAt: string
  revokedAt: string | null
}

export interface NewAccessKey extends AccessKey {
  token: string
}

interface Row extends Pick<AccessKey, 'id' | 'scope' | 'note'> {
  number: number
  created: number
  revoked: number | null
}

const COLUMNS =
  'number::float8, id, scope, note, created_micros::float8 as created, revoked_micros::float8 as revoked'

/** The keys that let callers in beside the admin. */
export class AccessKeys {
  readonly #store: Store
  readonly #call: Call
  readonly #grants: Grants

  constructor(store: Store, call: Call) {
    this.#store = store
    this.#call = call
    this.#grants = new Grants(store)
  }

  /** Makes a key for each scope, all or none, and a read-only one for null. Only this call shows their tokens. */
  create(scopes: readonly (string | null)[], note?: string | null): Promise<NewAccessKey[]> {
    return this.#call(async () => {
      if (!scopes.every((scope) => scope === null || (scope && scope === storableText(scope))))
        throw invalidOption('A scope must be null, or text that is not empty and has no NUL.')
      const tokens = new Map(
        scopes.map(() => [randomBytes(8).toString('hex'), PREFIX + randomBytes(32).toString('base64url')]),
      )
      const rows = await this.#query(
        `insert into evenkeel.access_keys (id, token_hash, scope, note)
         select *, $4::text from unnest($1::text[], $2::text[], $3::text[]) returning ${COLUMNS}`,
        [[...tokens.keys()], [...tokens.values()].map(hashOf), scopes, note && storableText(note)],
      )
      return rows.map((row) => ({ ...toKey(row), token: tokens.get(row.id) as string }))
    })
  }

  /** A page of the keys, revoked ones too, oldest first. `after` is the `number` of the last one seen. */
  list({
    scope,
    after = 0,
    limit = 100,
  }: {
    scope?: string
    after?: number
    limit?: number
  } = {}): Promise<(AccessKey & { number: number })[]> {
    return this.#call(async () => {
      const rows = await this.#query(
        `select ${COLUMNS} from evenkeel.access_keys k
         where k.number > $1 and ($2::text is null or scope = $2) order by k.number limit $3`,
        [after, scope, limit],
      )
      return rows.map((row) => ({ ...toKey(row), number: row.number }))
    })
  }

  /** Ends a key for good, and resolves once no process takes it any more. Revoking it again changes nothing. */
  revoke(id: string): Promise<AccessKey> {
    return this.#call(async () => {
      const [row] = await this.#query(
        `update evenkeel.access_keys set revoked_micros = coalesce(revoked_micros, evenkeel.now_micros())
         where id = $1 returning ${COLUMNS}`,
        [storableText(id)],
      )
      if (row) return sleep(TRUSTED_FOR_MS + 10, toKey(row))
      const given = id.startsWith(PREFIX) ? 'That is a token' : `There is no key ${quote(id)}`
      throw new EvenkeelError(
        'unknown-key',
        `${given}. Revoke a key by its id, as the list of keys shows it.`,
      )
    })
  }

  /** The key that a token belongs to, unless it is revoked. */
  async find(token: string): Promise<Grant | undefined> {
    if (!token.startsWith(PREFIX)) return undefined
    return this.#call(() => this.#grants.find(hashOf(token)))
  }

  #query(text: string, values: unknown[]): Promise<Row[]> {
    return this.#store.transaction((sql) => sql.query<Row>(text, values))
  }
}

/** A token has 256 random bits, so a fast hash without a salt gives nothing away. */
function hashOf(token: string): string {
  return hash('sha256', token)
}

function toKey({ id, scope, note, created, revoked }: Row): AccessKey {
  return { id, scope, note, createdAt: formatTime(created), revokedAt: revoked ? formatTime(revoked) : null }
}
