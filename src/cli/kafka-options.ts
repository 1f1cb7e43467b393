import { existsSync, readFileSync } from 'node:fs'
import { type Command, Option } from 'commander'
import type { KafkaOptions } from 'evenkeel'
import { SASL_MECHANISMS } from '../engine/kafka/options.js'
import { CommandError } from './failure.js'

type Given = Partial<
  Record<
    'kafka' | `kafka${'Tls' | 'Ca' | 'Cert' | 'Key' | 'Sasl' | 'Username' | 'Password' | 'Prefix'}`,
    string
  >
>

const OPTIONS = {
  '--kafka <brokers>': 'HOST:PORT of one or more brokers, with commas; puts the log on Kafka',
  '--kafka-prefix <name>': 'what topics and groups are named with, before a dot (default: evenkeel)',
  '--kafka-tls <on|off>': 'whether to use TLS (default: on with SASL or any of the three files)',
  '--kafka-ca <file>': "the authority that signed the brokers' certificates, as PEM",
  '--kafka-cert <file>': "this client's certificate, as PEM",
  '--kafka-key <file>': 'its key, as PEM',
  '--kafka-sasl <mechanism>': SASL_MECHANISMS.join(', '),
  '--kafka-username <name>': 'for SASL',
  '--kafka-password <password>': 'for SASL; the variable keeps it out of process lists',
}

export function withKafkaOptions(command: Command): Command {
  for (const [flags, description] of Object.entries(OPTIONS))
    command.addOption(new Option(flags, description).helpGroup('Kafka:'))
  return command
}

/** The engine's `kafka` option, if the command has brokers. The engine checks what is not particular to a command. */
export function kafkaOf(command: Command): KafkaOptions | undefined {
  const given = command.opts<Given>()
  const { kafka: brokers, kafkaTls, kafkaSasl, kafkaUsername: username, kafkaPassword: password } = given
  const typed = (name: string) => command.getOptionValueSource(name) === 'cli'
  // Variables that name a server and its brokers are not about a directory that was typed.
  if (brokers === undefined || (typed('data') && !typed('kafka'))) {
    if (Object.keys(given).some((name) => name.startsWith('kafka') && typed(name)))
      throw new CommandError('The --kafka-... options need the brokers, in --kafka.')
    return undefined
  }

  const files = { ca: given.kafkaCa, cert: given.kafkaCert, key: given.kafkaKey }
  const pems = Object.entries(files).flatMap(([name, path]) =>
    path === undefined ? [] : [[name, readPem(name, path)]],
  )
  if (kafkaTls !== undefined && kafkaTls !== 'on' && kafkaTls !== 'off')
    throw new CommandError('--kafka-tls must be on or off.')
  if (kafkaTls === 'off' && pems.length > 0)
    throw new CommandError('--kafka-tls is off, but there are files for TLS.')
  if ((files.cert === undefined) !== (files.key === undefined))
    throw new CommandError('--kafka-cert and --kafka-key go together.')
  if (kafkaSasl === undefined && (username ?? password) !== undefined)
    throw new CommandError(`A user name and a password need --kafka-sasl: ${SASL_MECHANISMS.join(', ')}.`)

  return {
    brokers,
    prefix: given.kafkaPrefix,
    tls: pems.length > 0 ? Object.fromEntries(pems) : kafkaTls === undefined ? undefined : kafkaTls === 'on',
    sasl:
      kafkaSasl === undefined
        ? undefined
        : ({ mechanism: kafkaSasl.toUpperCase(), username, password } as KafkaOptions['sasl']),
  }
}

function readPem(name: string, path: string): string {
  if (!existsSync(path)) throw new CommandError(`--kafka-${name} names ${path}, which does not exist.`)
  const text = readFileSync(path, 'utf8')
  if (text.includes('-----BEGIN ')) return text
  throw new CommandError(
    `--kafka-${name} needs a PEM file, with a line that starts "-----BEGIN". ${path} has none.`,
  )
}
