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
  pgBoss,
  rest,
  floor,
]
