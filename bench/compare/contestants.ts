import { batched } from './batched.js'
import type { Contestant } from './contestant.js'
import { draining, MODES, overHttp } from './evenkeel.js'
import { floor } from './floor.js'
import { pgBoss } from './pg-boss.js'
import { rest } from './rest.js'
import { textbook } from './textbook.js'

/** The ratios are to the first. */
export const CONTESTANTS: Contestant[] = [
  textbook,
  ...MODES.flatMap((mode) => [draining(mode, 'handleBatch'), overHttp(mode), draining(mode, 'handle')]),
  // Each fetch reads the whole backlog, so a long one wants large batches. 8,000 and 32,000 are slower.
  pgBoss(500),
  pgBoss(16_000),
  rest,
  batched,
  floor,
]
