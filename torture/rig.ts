import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { type Kafka, startKafka } from '../scripts/kafka.js'
import { type Postgres, startPostgres } from '../scripts/postgres.js'
import { LoopbackProxy } from '../scripts/proxy.js'
import { Disk } from './disk.js'
import type { History } from './history.js'
import { Member } from './member.js'

export const MODES = ['embedded', 'postgresql', 'kafka'] as const
const PROCESSES = 3

export type Mode = (typeof MODES)[number]

export interface RigSetup {
  mode: Mode
  /** A copy of the package, with the app. */
  product: string
  /** For the logs. */
  folder: string
  webhook: string
  canMount: boolean
  history: History
}

/** All that runs, and can be broken. */
export interface Rig {
  token: string
  /** That of the processes that are started from now on. */
  release: number
  members: Member[]
  /** One for each process to the database, and one for them all to the broker. */
  links: { database: LoopbackProxy[]; broker: LoopbackProxy[] }
  postgres?: Postgres
  kafka?: Kafka
  /** Holds the database. */
  disk?: Disk
  remove(): Promise<void>
}

export async function startRig({
  mode,
  product,
  folder,
  webhook,
  canMount,
  history,
}: RigSetup): Promise<Rig> {
  const disk = canMount ? new Disk() : undefined
  const postgres =
    mode === 'embedded' ? undefined : await startPostgres({ max_connections: '300' }, disk?.path)
  const broker = mode === 'kafka' ? await LoopbackProxy.start() : undefined
  const kafka =
    broker &&
    (await startKafka({ settings: { 'advertised.listeners': `PLAINTEXT://127.0.0.1:${broker.port}` } }))
  if (broker && kafka) broker.target = Number(kafka.address.split(':')[1])

  const rig: Rig = {
    token: randomBytes(16).toString('hex'),
    release: 1,
    members: [],
    links: { database: [], broker: broker ? [broker] : [] },
    postgres,
    kafka,
    disk,
    async remove() {
      await Promise.all(rig.members.map((member) => member.stop('SIGKILL')))
      await Promise.all([postgres?.remove(), kafka?.remove()])
      for (const proxy of [...Object.values(rig.links).flat(), ...rig.members.map(({ front }) => front)])
        proxy.close()
      disk?.remove()
    },
  }

  async function storeOptions(): Promise<string[]> {
    if (!postgres) return ['--data', join(disk?.path ?? folder, 'data')]
    const url = new URL(postgres.url)
    const link = await LoopbackProxy.start(Number(url.port))
    rig.links.database.push(link)
    url.port = String(link.port)
    return ['--database', url.href, ...(broker ? ['--kafka', `127.0.0.1:${broker.port}`] : [])]
  }

  const serve = [join(product, 'dist/cli/main.js'), 'serve', '--port', '0', '--app', join(product, 'app.js')]
  // None of the caller's own variables, which may name a real store or mail server.
  const env = {
    EVENKEEL_TOKEN: rig.token,
    EVENKEEL_WEBHOOK: webhook,
    EVENKEEL_WEBHOOK_SECRET: btoa(rig.token),
  }
  for (let number = 1; number <= (postgres ? PROCESSES : 1); number++) {
    rig.members.push(
      new Member({
        args: [...serve, ...(await storeOptions())],
        release: () => rig.release,
        env,
        front: await LoopbackProxy.start(),
        log: join(folder, `process-${number}.log`),
        history,
      }),
    )
  }
  await Promise.all(rig.members.map((member) => member.start()))
  return rig
}
