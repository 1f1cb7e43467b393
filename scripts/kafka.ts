// A throwaway Apache Kafka broker on loopback, from Apache's own jars, for tests and benchmarks.

import { execFile, spawnSync } from 'node:child_process'
import { hash, randomBytes } from 'node:crypto'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { freePort } from './free-port.js'
import { Throwaway } from './throwaway.js'

export const INSTALL_JAVA =
  'install a JDK 17 or later and Maven (apt-get install default-jdk-headless maven, or brew install maven)'

const POM = fileURLToPath(new URL('kafka/pom.xml', import.meta.url))
const CACHE = fileURLToPath(new URL('../node_modules/.cache', import.meta.url))
/** The broker shares a small machine with what it serves, and is often started. */
export const SMALL_JVM = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1']

export interface Kafka {
  /** `127.0.0.1:PORT`, without TLS or a password. */
  address: string
  /** The folder of its partitions. */
  data: string
  cluster: { id: string; voters: string }
  /** `SIGTERM` is an orderly shutdown, and `SIGKILL` is a crash. */
  stop(signal?: 'SIGTERM' | 'SIGKILL'): Promise<void>
  start(): Promise<void>
  /** A frozen broker takes connections, and never answers. */
  freeze(frozen: boolean): void
  remove(): Promise<void>
}

export interface KafkaSetup {
  settings?: Record<string, string | number>
  /** More listeners, as ports by the name of their security protocol. */
  listeners?: Record<string, number>
  /** SCRAM users, each as `SCRAM-SHA-256=[name=NAME,password=PASSWORD]`. */
  users?: string[]
  /** Makes it a further broker of this one's cluster. */
  joining?: Kafka
}

export function hasJava(): boolean {
  return ['java', 'mvn'].every((program) => spawnSync(program, ['--version']).status === 0)
}

/** The jars that pom.xml names. Maven downloads them once, and is asked again only when that file changes. */
export async function kafkaClasspath(): Promise<string> {
  const list = join(CACHE, `kafka-${hash('sha256', readFileSync(POM)).slice(0, 16)}`)
  if (!existsSync(list)) {
    if (!hasJava()) throw new Error(`Kafka cannot run: ${INSTALL_JAVA}.`)
    const draft = `${list}.${process.pid}`
    await run('mvn', ['-q', '-B', '-f', POM, 'dependency:build-classpath', `-Dmdep.outputFile=${draft}`])
    renameSync(draft, list)
  }
  return readFileSync(list, 'utf8')
}

let nodes = 0

export async function startKafka({
  settings,
  listeners,
  users = [],
  joining,
}: KafkaSetup = {}): Promise<Kafka> {
  const classpath = await kafkaClasspath()
  const server = new Throwaway('Kafka', 'SIGKILL')
  const { home } = server
  const java = [...SMALL_JVM, `-Djava.io.tmpdir=${home}`, '-cp', classpath]
  const [data, config] = [join(home, 'data'), join(home, 'server.properties')]

  const node = ++nodes
  const [port, controllerPort] = [await freePort(), await freePort()]
  const cluster = joining?.cluster ?? {
    id: randomBytes(16).toString('base64url').replace(/^-/, 'A'),
    voters: `${node}@127.0.0.1:${controllerPort}`,
  }
  const ports = { PLAINTEXT: port, ...listeners, ...(!joining && { CONTROLLER: controllerPort }) }
  const properties = {
    'node.id': node,
    'process.roles': joining ? 'broker' : 'broker,controller',
    'controller.quorum.voters': cluster.voters,
    'controller.listener.names': 'CONTROLLER',
    listeners: Object.entries(ports).map(([name, number]) => `${name}://127.0.0.1:${number}`),
    'listener.security.protocol.map':
      'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT',
    'log.dirs': data.replaceAll('\\', '/'),
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'log.cleaner.dedupe.buffer.size': 8 * 1024 * 1024,
    ...settings,
  }
  writeFileSync(
    config,
    Object.entries(properties)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  )
  const format = ['format', '-t', cluster.id, '-c', config, ...users.flatMap((user) => ['--add-scram', user])]
  await run('java', [...java, 'kafka.tools.StorageTool', ...format])

  const kafka: Kafka = {
    address: `127.0.0.1:${port}`,
    data,
    cluster,
    start: () =>
      server.start({
        program: 'java',
        args: [...java, 'kafka.Kafka', config],
        isReady: (output) => output.includes('Kafka Server started'),
        withinMs: 120_000,
      }),
    stop: (signal = 'SIGTERM') => server.stop(signal),
    freeze: (frozen) => server.signal(frozen ? 'SIGSTOP' : 'SIGCONT'),
    remove: () => server.remove(),
  }
  await kafka.start()
  return kafka
}

/** Maven reports its errors on standard output, which Node leaves out of the message. */
async function run(program: string, args: string[]): Promise<void> {
  await promisify(execFile)(program, args).catch(({ stdout, stderr, code }) => {
    throw new Error(`${program} failed (${code}):\n${stdout}${stderr}`)
  })
}
