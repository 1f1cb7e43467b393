import type { ConnectionOptions } from 'node:tls'
import { quote } from '../event/text.js'
import { isTopicName } from '../names.js'
import { checkOptions, type Invalid, invalidOption } from '../options.js'

export const SASL_MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const

export interface KafkaOptions {
  /** `HOST:PORT` of one or more brokers of the cluster, as a list or with commas between them. */
  brokers: string | readonly string[]
  /** `true`, or Node's TLS options, such as `ca`. With `sasl` the default is `true`, and otherwise `false`. */
  tls?: boolean | ConnectionOptions
  sasl?: { mechanism: (typeof SASL_MECHANISMS)[number]; username: string; password: string }
  /** What the default names of topics and groups begin with, before a dot. Default `evenkeel`. */
  prefix?: string
}

export interface Address {
  host: string
  port: number
}

/** The options, checked and completed. */
export interface KafkaSettings {
  brokers: Address[]
  tls: ConnectionOptions | undefined
  sasl: KafkaOptions['sasl']
  prefix: string
}

const invalid: Invalid = (problem) => invalidOption(`Kafka ${problem}.`)

export function readKafkaOptions(given: string | KafkaOptions): KafkaSettings {
  const options = typeof given === 'string' ? { brokers: given } : given
  checkOptions(options, ['brokers', 'tls', 'sasl', 'prefix'], invalid)
  // A password goes in the clear only where that is asked for.
  const { brokers, sasl, tls = sasl !== undefined, prefix = 'evenkeel' } = options as KafkaOptions
  if (typeof tls !== 'boolean' && (typeof tls !== 'object' || tls === null))
    throw invalid("needs true, false or Node's TLS options as tls")
  if (!isTopicName(prefix) || prefix.length > 200)
    throw invalid(`needs a prefix of up to 200 letters, digits, dots, - and _, found ${quote(prefix)}`)
  if (sasl !== undefined) {
    checkOptions(sasl, ['mechanism', 'username', 'password'], invalid, 'sasl')
    if (!SASL_MECHANISMS.includes(sasl.mechanism))
      throw invalid(
        `needs one of ${SASL_MECHANISMS.join(', ')} as the SASL mechanism, found ${quote(sasl.mechanism)}`,
      )
    for (const name of ['username', 'password'] as const)
      if (typeof sasl[name] !== 'string' || sasl[name] === '') throw invalid(`needs a ${name} for SASL`)
  }
  return {
    brokers: String(brokers ?? '')
      .split(',')
      .map(readAddress),
    tls: tls === true ? {} : tls || undefined,
    sasl,
    prefix,
  }
}

function readAddress(text: string): Address {
  const [, name, ipv6, port] = /^\s*(?:([\w.-]+)|\[([\da-f:.]+)\]):(\d{1,5})\s*$/i.exec(text) ?? []
  const host = name ?? ipv6
  if (host && Number(port) >= 1 && Number(port) <= 65_535) return { host, port: Number(port) }
  const found = text.includes('@') ? 'an address with a user name' : quote(text)
  throw invalid(`needs each broker as HOST:PORT, such as 127.0.0.1:9092, found ${found}`)
}

export function nameOf({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`
}
