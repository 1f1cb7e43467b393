import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { freePort } from '../../scripts/free-port.js'
import { startKafka } from '../../scripts/kafka.js'
import { note, notesApp, send } from '../support/notes-app.mjs'
import { evenkeel, serve } from '../support/processes.js'
import { request, WAIT } from '../support/retail.js'
import { describeKafka, kafkaStore, postgresStore, scratchDirectory, start } from '../support/stores.js'

const PASSWORD = 'right-horse'

describeKafka('A secured broker', () => {
  const folder = scratchDirectory()
  const [keyFile, certFile, both] = ['key.pem', 'cert.pem', 'both.pem'].map((name) => join(folder, name))
  const ports = {}
  const pem = {}
  let broker = null

  // One self-signed certificate is the broker's, the client's, and the authority of both.
  beforeAll(async () => {
    const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1']
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', keyFile, '-out', certFile, ...subject],
      { stdio: 'pipe' },
    )
    Object.assign(pem, { key: readFileSync(keyFile, 'utf8'), cert: readFileSync(certFile, 'utf8') })
    writeFileSync(both, pem.key + pem.cert)
    for (const name of ['SSL', 'SASL_SSL', 'SASL_PLAINTEXT']) ports[name] = await freePort()
    const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;'
    broker = await startKafka({
      listeners: ports,
      users: [256, 512].map((bits) => `SCRAM-SHA-${bits}=[name=stock,password=${PASSWORD}]`),
      settings: {
        'ssl.keystore.type': 'PEM',
        'ssl.keystore.location': both,
        'ssl.truststore.type': 'PEM',
        'ssl.truststore.location': certFile,
        'listener.name.ssl.ssl.client.auth': 'required',
        'listener.name.sasl_ssl.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
        'listener.name.sasl_ssl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required user_stock="${PASSWORD}";`,
        'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': scram,
        'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': scram,
        'listener.name.sasl_plaintext.sasl.enabled.mechanisms': 'SCRAM-SHA-512',
        'listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config': scram,
      },
    })
  })
  afterAll(() => broker.remove())

  const sasl = (mechanism, password = PASSWORD) => ({ mechanism, username: 'stock', password })
  const trusting = () => ({ ca: pem.cert })
  async function open(listener, options) {
    const store = await kafkaStore(listener === 'PLAINTEXT' ? broker.address : `127.0.0.1:${ports[listener]}`)
    return start(notesApp(), { ...store, kafka: { ...store.kafka, ...options } })
  }

  test.each([
    ['a client certificate', 'SSL', () => ({ tls: { ...trusting(), ...pem } })],
    ['PLAIN', 'SASL_SSL', () => ({ tls: trusting(), sasl: sasl('PLAIN') })],
    ['SCRAM-SHA-256', 'SASL_SSL', () => ({ tls: trusting(), sasl: sasl('SCRAM-SHA-256') })],
    ['SCRAM-SHA-512', 'SASL_SSL', () => ({ tls: trusting(), sasl: sasl('SCRAM-SHA-512') })],
    ['SCRAM and no TLS', 'SASL_PLAINTEXT', () => ({ tls: false, sasl: sasl('SCRAM-SHA-512') })],
  ])('carries events with %s', async (_, listener, options) => {
    expect(await send(await open(listener, options()), note(1))).toEqual(['applied'])
  })

  test.each([
    [
      'a wrong password',
      'SASL_SSL',
      () => ({ tls: trusting(), sasl: sasl('PLAIN', 'wrong-horse') }),
      /Check the user name, stock, and its password/,
    ],
    [
      'a wrong SCRAM password',
      'SASL_SSL',
      () => ({ tls: trusting(), sasl: sasl('SCRAM-SHA-256', 'wrong-horse') }),
      /and its password/,
    ],
    [
      'a mechanism that is off',
      'SASL_PLAINTEXT',
      () => ({ tls: false, sasl: sasl('PLAIN') }),
      /takes SASL with PLAIN/,
    ],
    ['no SASL', 'SASL_PLAINTEXT', () => ({}), /needs TLS or SASL/],
    ['no TLS', 'SASL_SSL', () => ({}), /needs TLS/],
    ['an unknown authority', 'SASL_SSL', () => ({ sasl: sasl('PLAIN') }), /self-signed certificate/],
    ['no client certificate', 'SSL', () => ({ tls: trusting() }), /client certificate/],
    [
      'a password that would go in the clear unasked',
      'SASL_PLAINTEXT',
      () => ({ sasl: sasl('SCRAM-SHA-512') }),
      /takes TLS/,
    ],
  ])('names %s at start, and shows no password', async (_, listener, options, cause) => {
    const error = await open(listener, options()).catch((failure) => failure)
    expect(error.message).toMatch(cause)
    expect(error.message).toContain(`127.0.0.1:${ports[listener]}`)
    expect(error.message).not.toContain('horse')
  })

  test('is reached from the command line, with the password in a variable', async () => {
    const options = {
      kafka: { brokers: `127.0.0.1:${ports.SASL_SSL}`, prefix: 'cli' },
      'kafka-ca': certFile,
      'kafka-sasl': 'scram-sha-512',
    }
    const env = {
      EVENKEEL_TOKEN: 'test-token',
      EVENKEEL_KAFKA_USERNAME: 'stock',
      EVENKEEL_KAFKA_PASSWORD: PASSWORD,
    }
    const server = await serve({ ...(await postgresStore()), ...options }, { env })
    expect((await server.post(request('TEA', 1), WAIT)).body.results).toMatchObject([{ status: 'applied' }])
    expect(JSON.stringify(await server.kill('SIGTERM'))).not.toContain(PASSWORD)
  })

  test('at a wrong address is named, and the server does not start', async () => {
    const [{ database }, address] = [await postgresStore(), `127.0.0.1:${await freePort()}`]
    expect(await evenkeel(['serve', '--database', database, '--kafka', address])).toMatchObject({
      code: 1,
      stderr: `error: Cannot connect to Kafka at ${address}: connect ECONNREFUSED ${address}. Check the address, and that the broker is running.\n`,
    })
  })
})

describe("Kafka's options", () => {
  test.each([
    ['', 'as HOST:PORT'],
    ['127.0.0.1', 'as HOST:PORT'],
    ['kafka://stock:secret@127.0.0.1:9092', 'found an address with a user name.'],
    [{ brokers: '127.0.0.1:9092', ssl: true }, 'unknown option ssl'],
    [{ brokers: '127.0.0.1:9092', sasl: { mechanism: 'PLAIN', username: 'stock' } }, 'needs a password'],
  ])('are checked before anything is opened: %j', async (kafka, message) => {
    await expect(start(notesApp(), { kafka })).rejects.toThrow(message)
  })
})
