/** Wakes one sleeping loop. A ring is remembered, so one that comes while the loop works is not missed. */
export class Bell {
  #rung = false
  #wake: (() => void) | undefined

  readonly ring = (): void => {
    this.#rung = true
    this.#wake?.()
  }

  /** Runs `step` after each ring, and at least every `everyMs`, for as long as it is wanted. */
  async repeat(everyMs: number, wanted: () => boolean, step: () => Promise<void>): Promise<void> {
    await this.wait(everyMs)
    while (wanted()) {
      await step()
      await this.wait(everyMs)
    }
  }

  async wait(atMostMs: number): Promise<void> {
    if (!this.#rung) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, atMostMs)
        this.#wake = () => {
          clearTimeout(timer)
          resolve()
        }
      })
    }
    this.#rung = false
    this.#wake = undefined
  }
}
