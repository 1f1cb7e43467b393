// Each key's events reached the handler once, one at a time and in their stream's order, and so did their effects.

import { append, type Context, compareNumbers, type Known, type Of, type Rule } from './record.js'

export function callsRule({ report, events, webhooks }: Context): Rule {
  const shown = new Map<string, Of<'calls'>>()

  return {
    see(entry) {
      if (entry.is === 'calls') shown.set(entry.key, entry)
    },

    conclude() {
      const [sent, told] = [new Map<string, Known[]>(), new Map<string, number[]>()]
      for (const event of events.values()) if (event.data.n) append(sent, event.subject, event)
      for (const { type, data } of webhooks)
        if (type === 'trail') append(told, data.key as string, data.n as number)

      for (const key of shown.keys()) if (!sent.has(key)) report('wrong', `${key} has calls, and no events`)
      for (const [key, own] of sent) {
        const { type } = own[0] as Known
        const { numbers = [], turns = [] } = shown.get(key) ?? {}
        const numbersOf = (some: Known[]) => some.map(({ data }) => data.n as number)
        const acknowledged = numbersOf(own.filter((event) => event.acknowledged)).sort((a, b) => a - b)
        const timely = own.filter(({ outcome }) => outcome !== 'stale')
        compareNumbers(report, `The calls for ${key}`, numbers, {
          // Under `latest`, any but the newest may have come too late.
          must: [
            ...new Set([
              ...numbersOf(timely.filter((event) => event.acknowledged)),
              ...acknowledged.slice(-1),
            ]),
          ],
          may: numbersOf(timely),
          // A request that was given up on may still be stored, after a later one.
          loose: numbersOf(own.filter((event) => !event.acknowledged)),
        })
        if (turns.some((turn, index) => turn !== index + 1)) report('wrong', `${key} had two writers at once`)
        const must = type === 'Unnamed' ? [] : numbers.filter((n) => n % 5 === 0)
        compareNumbers(report, `The webhooks of ${key}`, told.get(key) ?? [], {
          must,
          missing: 'undelivered',
        })
      }
    },
  }
}
