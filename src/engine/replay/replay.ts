// What a replay is, and the rules for starting and steering one.

import { EvenkeelError } from '../errors.js'
import { quote } from '../event/text.js'
import { checkChoice, checkOptions, invalidOption } from '../options.js'
import type { Signed } from '../signature.js'

export const REPLAY_STATES = [
  'running',
  'interrupted',
  'paused',
  'failed',
  'cancelled',
  'ready',
  'live',
] as const
export const EFFECT_POLICIES = ['block', 'unsent'] as const
export const REPLAY_ACTIONS = ['pause', 'resume', 'cancel', 'catch-up', 'promote', 'drop'] as const

export type ReplayState = (typeof REPLAY_STATES)[number]
export type ReplayAction = (typeof REPLAY_ACTIONS)[number]

/** The name that a consumer's first tables get when a replay takes their place. */
export const ORIGINAL = 'original'
const MOST_KEYS = 10_000

export interface ReplayOptions {
  /** Its name among the consumer's replays. */
  into: string
  /** Events a second. Default: no limit. */
  rate?: number | null
  /** `block`, the default, only counts effects. `unsent` queues those whose business key never was. */
  effects?: (typeof EFFECT_POLICIES)[number]
  /** Only these keys' events. */
  keys?: readonly string[]
  /** For a new consumer: the name of the one whose history it is to be given. */
  from?: string
}

/** A replay's tables against the live ones, both as they were at one position of the journal. */
export interface Comparison {
  position: number
  at: string
  tables: { table: string; differences: number }[]
  /** What could not be compared, each in a sentence. */
  notes: string[]
}

export interface Replay {
  consumer: string
  name: string
  /** Where its tables are. */
  schema: string
  /** `interrupted`: the process that ran it is gone. `ready`: it got to the journal's end. `live`: it is promoted. */
  state: ReplayState
  /** What it does when it has caught up. */
  goal: 'compare' | 'promote'
  rate: number | null
  effects: (typeof EFFECT_POLICIES)[number]
  keys: string[] | null
  from: string | null
  events: number
  /** The events in the journal now. Null for chosen keys. */
  total: number | null
  /** The last batch of the journal that it has been through, and the last that there is. */
  position: number
  livePosition: number
  /** Of its latest run. */
  perSecond: number | null
  /** Null unless it is running and gaining on the journal. */
  secondsLeft: number | null
  effectsBlocked: number
  /** The effects that it blocked, and those that it queued, by name. */
  blocked: Record<string, number>
  queued: Record<string, number>
  /** Events that the handler refused and had applied, or the other way round. Their recorded outcomes stand. */
  otherOutcomes: number
  /** Rows that differ from live, by the latest comparison. */
  differences: number | null
  comparison: Comparison | null
  /** Whether processes with different code have run it, as far as they can tell. */
  mixed: boolean
  /** Why it failed, or what a running one is waiting for. */
  error: string | null
  /** Its tables were live before those that are now, so a rollback promotes it. */
  previous: boolean
  createdAt: string
  promoted: Signed | null
}

export function checkReplayOptions(options: ReplayOptions): void {
  checkOptions(options, ['into', 'rate', 'effects', 'keys', 'from'], (problem) =>
    invalidOption(`A replay ${problem}.`),
  )
  const { into, rate, effects = 'block', keys, from } = options
  if (typeof into !== 'string' || !/^\w[\w.-]{0,62}$/.test(into))
    throw invalidOption(`${quote(into)} cannot name a replay. Use up to 63 letters, digits, dots, - and _.`)
  if (into === ORIGINAL) throw invalidOption(`The name ${ORIGINAL} is kept for the consumer's first tables.`)
  checkRate(rate)
  checkChoice('effects', effects, EFFECT_POLICIES)
  if (keys === undefined) return
  const isKey = (key: unknown) => typeof key === 'string' && key !== ''
  if (!Array.isArray(keys) || keys.length === 0 || keys.length > MOST_KEYS || !keys.every(isKey))
    throw invalidOption('keys must list 1 to 10,000 keys, none of them empty. Leave it out to replay all.')
  if (from !== undefined)
    throw invalidOption("A consumer is given all of another's history, so from takes no keys.")
}

export function checkRate(rate: ReplayOptions['rate']): void {
  if (rate == null || (typeof rate === 'number' && rate >= 0.01 && rate <= 1e9)) return
  throw invalidOption(`rate must be from 0.01 to 10^9 events a second, found ${quote(rate)}.`)
}

const UNFINISHED: readonly ReplayState[] = ['running', 'interrupted', 'paused', 'failed']

const ALLOWED: Record<ReplayAction, readonly ReplayState[]> = {
  pause: ['running', 'interrupted', 'paused'],
  resume: UNFINISHED,
  cancel: UNFINISHED,
  'catch-up': ['ready'],
  promote: ['ready'],
  drop: ['interrupted', 'paused', 'failed', 'cancelled', 'ready'],
}

/** Throws unless the action fits the replay. */
export function checkAction(
  action: ReplayAction,
  { consumer, name, state, keys }: Replay,
  ownsTables: boolean,
): void {
  const wrong = (problem: string) =>
    new EvenkeelError('wrong-action', `Replay ${name} of ${consumer} ${problem}.`)
  if (action === 'promote' && keys) throw wrong('holds only chosen keys, so it cannot be promoted')
  if (action === 'promote' && !ownsTables)
    throw wrong(
      "is a rehearsal. The journal does not hold the past of tables that are not the consumer's own, so it cannot be promoted",
    )
  if (ALLOWED[action].includes(state)) return
  const fitting = REPLAY_ACTIONS.filter((other) => ALLOWED[other].includes(state))
  throw wrong(
    `is ${state}, which ${action} is not for${fitting.length > 0 ? `. It takes ${fitting.join(', ')}` : ''}`,
  )
}

/** Starting a replay again goes on with it, which is what a command that was cut off needs. Throws if it is another. */
export function checkRestart(replay: Replay, asked: Pick<Replay, 'effects' | 'keys' | 'from'>): void {
  const termsOf = ({ effects, keys, from }: typeof asked) => JSON.stringify([effects, keys, from])
  const unfinished = UNFINISHED.includes(replay.state) && replay.goal === 'compare'
  if (unfinished && termsOf(replay) === termsOf(asked)) return
  throw new EvenkeelError(
    'wrong-action',
    `Consumer ${replay.consumer} already has a replay named ${replay.name}, which is ${replay.state}${unfinished ? ', with other keys, effects or history' : ''}. Choose another name${replay.state === 'live' ? '' : ', or drop it'}.`,
  )
}

export function replayFailed(message: string, options?: { cause: unknown }): EvenkeelError {
  return new EvenkeelError('replay-failed', message, options)
}
