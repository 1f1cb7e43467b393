// A store that was restored does not know which of its effects have gone out since. So none goes until an operator says.
// Nor does a deadline pass, for an expiry or a gap: the event that met it in time may have yet to be sent again.

import type { RaisedAlert } from '../alerts/alert.js'
import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import { type Signature, type Signed, storableSignature } from '../signature.js'
import { lockOutbox } from './claims.js'

/** Who holds the effects, and since when, if anyone does. */
export async function readHold(sql: Sql): Promise<Signed | undefined> {
  const [hold] = await sql<Omit<Signed, 'at'> & { at: number }>`
    select held_by as by, note, held_micros::float8 as at from evenkeel.effect_holds where released_micros is null`
  return hold && { ...hold, at: formatTime(hold.at) }
}

/** False if they were held already. No try begins once this has committed. */
export async function holdEffects(sql: Sql, signature: Signature): Promise<boolean> {
  const { by, note } = storableSignature(signature)
  await lockOutbox(sql)
  const held = await sql`
    insert into evenkeel.effect_holds (held_by, note) values (${by}, ${note}) on conflict do nothing returning 1`
  return held.length > 0
}

/** False if they were not held. */
export async function releaseEffects(sql: Sql, signature: Signature): Promise<boolean> {
  const { by, note } = storableSignature(signature)
  const released = await sql`
    update evenkeel.effect_holds set released_micros = evenkeel.now_micros(), released_by = ${by}, release_note = ${note}
    where released_micros is null returning 1`
  return released.length > 0
}

export function holdAlert({ by, at, note }: Signed): RaisedAlert {
  const message = `Effects have been held since ${at}, by ${by}. ${note ? `${note.replace(/[^.]$/, '$&.')} ` : ''}Cancel any that must not go out, and then run "evenkeel effects release".`
  return { consumer: '', kind: 'effects-held', message }
}
