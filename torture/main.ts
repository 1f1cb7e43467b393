import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command, InvalidArgumentError, Option } from 'commander'
import type { Verdict } from './checker/check.js'
import { enterOwnMounts } from './disk.js'
import { PLANTS } from './product.js'
import { describeVerdicts } from './report.js'
import { MODES, type Mode } from './rig.js'
import { run } from './run.js'

function whole(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Expected a whole number.')
}

const options = new Command('npm run torture --')
  .description("Runs real processes under load and faults, and then checks the clients' history.")
  .option('--minutes <count>', 'of faults, shared among the modes; each fault comes at least once', whole, 0)
  .option('--seed <number>', 'decides the events and the faults', whole, 1)
  .addOption(new Option('--modes <modes...>', 'only these').choices(MODES).default(MODES))
  .addOption(
    new Option('--plant <fault>', 'breaks a copy of the engine on PostgreSQL, and succeeds if that is caught')
      .choices(Object.keys(PLANTS))
      .conflicts('modes'),
  )
  .parse()
  .opts<{ minutes: number; seed: number; modes: Mode[]; plant?: string }>()

const canMount = enterOwnMounts()
if (!canMount) {
  const lack = 'No disk can be filled: that needs Linux, and either root or user namespaces.'
  if (process.env.TEST_REQUIRE_PROGRAMS) throw new Error(lack)
  console.error(lack)
}
// Whatever this has started is killed as it exits.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130))

const { minutes, seed } = options
const plant = options.plant === undefined ? undefined : PLANTS[options.plant]
const modes: Mode[] = plant ? ['postgresql'] : options.modes
const root = mkdtempSync(join(tmpdir(), 'evenkeel-torture-'))
console.error(`Seed ${seed}. The histories and logs are in ${root}, and are kept if the run fails.`)

const verdicts = new Map<Mode, Verdict>()
for (const mode of modes) {
  const durationMs = Math.max((minutes * 60_000) / modes.length, plant?.durationMs ?? 0)
  const history = await run({ mode, seed, durationMs, folder: join(root, mode), canMount, plant })
  const checker = [...process.execArgv, 'torture/checker/main.ts', history]
  verdicts.set(mode, JSON.parse(execFileSync(process.execPath, checker, { encoding: 'utf8' })))
}
console.log(describeVerdicts(verdicts))

const found = [...verdicts.values()].flatMap(({ violations }) => Object.keys(violations))
const passed = plant ? found.includes(plant.shows) : found.length === 0
if (plant) console.log(`The planted fault ${options.plant} was ${passed ? 'caught' : 'NOT caught'}.`)
else if (passed) console.log('Nothing was lost, doubled or out of order.')
if (passed) rmSync(root, { recursive: true })
process.exit(passed ? 0 : 1)
