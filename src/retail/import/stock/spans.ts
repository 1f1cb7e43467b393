/** The first and the last instant at each branch, in microseconds since 1970. */
export class Spans {
  readonly #spans = new Map<string, { branch: string; from: number; to: number }>()

  get branches(): string[] {
    return [...this.#spans.keys()]
  }

  /** Over all branches. */
  get whole(): { from: number; to: number } | undefined {
    if (this.#spans.size === 0) return undefined
    const none = { from: Infinity, to: -Infinity }
    return [...this].reduce((a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }), none)
  }

  add(branch: string, from: number, to: number): void {
    const span = this.#spans.get(branch) ?? { branch, from, to }
    span.from = Math.min(span.from, from)
    span.to = Math.max(span.to, to)
    this.#spans.set(branch, span)
  }

  [Symbol.iterator](): Iterator<{ branch: string; from: number; to: number }> {
    return this.#spans.values()
  }
}
