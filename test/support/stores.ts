import { randomUUID } from 'node:crypto'
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startEngine } from 'evenkeel'
import { pino } from 'pino'
import { describe, inject, onTestFinished, TestRunner } from 'vitest'
import { createDatabase } from '../../scripts/postgres.js'

export const postgresUrl = inject('postgresUrl')
export const describePostgres = describe.skipIf(!postgresUrl)
export const kafkaAddress = inject('kafkaAddress')
export const describeKafka = describe.skipIf(!kafkaAddress)
export const silent = pino({ level: 'silent' })

export function scratchDirectory() {
  return mkdtempSync(join(inject('scratch'), 'dir-'))
}

export function scratchFile(content, name = 'file.csv') {
  const path = join(scratchDirectory(), name)
  writeFileSync(path, content)
  return path
}

/** Each returns the engine options that name a new, empty store. */
export async function embeddedStore(data = scratchDirectory()) {
  // Removed soon, its 40 MB never reach the disk.
  if (TestRunner.getCurrentTest()) onTestFinished(() => rmSync(data, { recursive: true, force: true }))
  cpSync(join(inject('scratch'), 'empty'), data, { recursive: true })
  return { data }
}

export async function postgresStore() {
  return { database: await createDatabase(postgresUrl) }
}

export async function kafkaStore(brokers = kafkaAddress) {
  return { ...(await postgresStore()), kafka: { brokers, prefix: `test-${randomUUID().slice(0, 8)}` } }
}

/** For a test that any store suits. A server's takes a third of the work, so only TEST_ALL_MODES tries the embedded one. */
export const anyStore = postgresUrl && !process.env.TEST_ALL_MODES ? postgresStore : embeddedStore

const MODES = {
  embedded: { title: 'embedded', possible: true, newStore: embeddedStore },
  postgresql: { title: 'on PostgreSQL', possible: postgresUrl, newStore: postgresStore },
  kafka: { title: 'on Kafka', possible: kafkaAddress, newStore: kafkaStore },
}

/** Declares a suite once for each way of running. */
export function describeStores(name, suite, modes = Object.keys(MODES)) {
  for (const { title, possible, newStore } of modes.map((mode) => MODES[mode]))
    describe.skipIf(!possible)(`${name}, ${title}`, () => suite(newStore))
}

/** For a slow suite that depends little on the mode: runs it in this one, and in all only with TEST_ALL_MODES, as CI does. */
export function describeIn(mode, name, suite) {
  const usual = MODES[mode].possible ? mode : 'embedded'
  describeStores(name, suite, process.env.TEST_ALL_MODES ? undefined : [usual])
}

/** An engine that is stopped when the test ends. */
export async function start(app, options) {
  const engine = await startEngine(app, { logger: silent, ...options })
  onTestFinished(() => engine.stop())
  return engine
}

/** A promise with its resolve function, for a test to hold a handler at a chosen point. */
export function gate() {
  let open = (_value?: unknown) => {}
  const opened = new Promise((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/** The same store, on a copy of its database as that is now. */
export async function backUp(store) {
  const name = new URL(store.database).pathname.slice(1)
  return { ...store, database: await createDatabase(postgresUrl, `template ${name}`) }
}
