import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readMigrations, startEngine } from 'evenkeel'
import { describe, expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { migrations, note, notesApp, seen } from '../support/notes-app.mjs'
import {
  describeIn,
  describePostgres,
  postgresStore,
  scratchDirectory,
  silent,
  start,
} from '../support/stores.js'

const WAIT = { waitMs: 60_000 }
const withSecond = (sql, olderCode = 'compatible') =>
  notesApp(undefined, { migrations: [...migrations, { number: 2, name: 'second', olderCode, sql }] })
const refusal = (app, options) => expect(startEngine(app, { logger: silent, ...options })).rejects

describeIn('postgresql', "A consumer's migrations", (newStore) => {
  test('run once, keep the rows, and let older code go on only where they say so', async () => {
    const store = await newStore()
    const first = await start(notesApp(), store)
    expect(first.migrated).toEqual(['evenkeel 1 engine', 'notes 1 seen'])
    await first.publish([note(1)], WAIT)
    await first.stop()

    const wider = withSecond('alter table seen add remark text')
    await refusal(wider, { ...store, upgrade: false }).toMatchObject({ code: 'migration-needed' })
    const second = await start(wider, store)
    expect(second.migrated).toEqual(['notes 2 second'])
    await second.stop()

    const older = await start(notesApp(), store)
    await older.publish([note(2)], WAIT)
    expect(await seen(older)).toEqual([1, 2])
    await older.stop()

    const third = { number: 3, name: 'third', olderCode: 'incompatible', sql: 'alter table seen drop n' }
    await (
      await start(notesApp(undefined, { migrations: [...wider.consumers[0].migrations, third] }), store)
    ).stop()
    await refusal(wider, store).toThrow(/newer release has migrated the tables of consumer notes/)
  })

  test('change nothing when one fails, and may not be edited once they have run', async () => {
    const store = await newStore()
    await (await start(notesApp(), store)).stop()
    await refusal(withSecond('drop table seen; select nonsense'), store).toThrow(
      /Migration 2 \(second\) of consumer notes failed.*nonsense/,
    )
    const edited = [{ ...migrations[0], sql: 'create table seen (n bigint)' }]
    await refusal(notesApp(undefined, { migrations: edited }), store).toThrow(
      /Migration 1 \(seen\) of consumer notes differs/,
    )
    expect(await seen(await start(notesApp(), store))).toEqual([])
  })
})

describePostgres('A migration by another process', () => {
  test('halts a running older consumer before it writes again', async () => {
    const store = await postgresStore()
    const older = await start(notesApp(), store)
    const newer = await start(withSecond('alter table seen add required text', 'incompatible'), {
      ...store,
      consume: false,
    })
    await newer.publish([note(1)])
    expect(await older.halted).toMatchObject({ code: 'store-too-new' })
    expect(await seen(newer)).toEqual([])
    await expect.poll(async () => (await newer.status()).consumers[0].workers).toBe(0)
  })

  test("to the engine's own tables stops intake and later starts", async () => {
    const store = await postgresStore()
    const engine = await start(notesApp(), store)
    await query(
      store.database,
      `insert into evenkeel.migrations values ('evenkeel', 2, 'later', '', false, now(), '', '{}')`,
    )
    await expect(engine.publish([note(1)])).rejects.toMatchObject({ code: 'store-too-new' })
    await refusal(notesApp(), store).toThrow(/newer release has migrated the tables of the engine/)
  })

  test("keeps outside readers' views working, and their own views on top", async () => {
    const store = await postgresStore()
    await (await start(notesApp(), store)).publish([note(7)], WAIT)
    await query(store.database, 'create view report as select n from evenkeel_notes.seen')
    await start(withSecond('alter table seen alter n type integer using n * 2, add remark text'), store)
    expect(await query(store.database, 'select * from report')).toEqual([{ n: 14 }])
    expect(await query(store.database, 'select remark from evenkeel_notes.seen')).toEqual([{ remark: null }])
  })

  test('runs once when several start together', async () => {
    const store = await postgresStore()
    const engines = await Promise.all([1, 2, 3, 4].map(() => start(notesApp(), store)))
    expect(engines.flatMap(({ migrated }) => migrated).sort()).toEqual(['evenkeel 1 engine', 'notes 1 seen'])
  })
})

describe('Migration files', () => {
  const folderOf = (files) => {
    const folder = scratchDirectory()
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
    return folder
  }

  test('are read in number order, also as Windows saves them', () => {
    const folder = folderOf({
      '10-b.sql': '\uFEFF-- older code: compatible\r\nselect',
      '9-a.sql': '-- Older code: incompatible\n',
      'notes.md': '',
    })
    expect(readMigrations(folder)).toMatchObject([
      { number: 9, name: 'a', olderCode: 'incompatible' },
      { number: 10, name: 'b', olderCode: 'compatible' },
    ])
  })

  test('must be numbered without holes, and say whether older code can run', () => {
    expect(() => readMigrations(folderOf({ '001-a.sql': 'select' }))).toThrow(
      'must start with "-- older code:',
    )
    expect(() => readMigrations(folderOf({ 'a.sql': '' }))).toThrow('must be named like')
    expect(() => notesApp(undefined, { migrations: [{ ...migrations[0], number: 2 }] })).toThrow(
      'migration 2 where 1 should be',
    )
  })
})
