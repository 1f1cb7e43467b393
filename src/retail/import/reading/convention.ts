import { quote } from 'evenkeel'

/** A value that can be read in two ways, in a column that has not yet shown which is meant. */
export class Undecided extends RangeError {}

interface Wording<Style> {
  flag: string
  /** Such as "a decimal comma". */
  name(style: Style): string
}

/**
 * How a column spells its values, such as which of `03/04` is the month. An option may say so.
 * Otherwise the values do: each rules out the styles under which it makes no sense.
 */
export class Convention<Style extends string> {
  readonly #wording: Wording<Style>
  #styles: readonly Style[]
  /** What ruled out the last style to go. */
  #because: string | undefined
  #mattered = false

  constructor(styles: readonly Style[], given: Style | undefined, wording: Wording<Style>) {
    this.#styles = given ? [given] : styles
    this.#because = given && `${wording.flag} says`
    this.#wording = wording
  }

  /** How the column was read, if any value could have been read in another way. */
  get note(): string | undefined {
    return this.#mattered ? this.#verdict() : undefined
  }

  /** Takes this style, if the column has left it open. */
  assume(style: Style, because: string): void {
    if (this.#styles.length === 1 || !this.#styles.includes(style)) return
    this.#styles = [style]
    this.#because = because
  }

  /** `readings` has what the text means under each style that it fits. Throws a phrase where they differ or none is left. */
  choose(text: string, row: number, readings: Partial<Record<Style, string>>): string {
    const fitting = this.#styles.filter((style) => readings[style] !== undefined)
    this.#mattered ||= new Set(Object.values(readings).filter(Boolean)).size > 1
    if (fitting.length === 0)
      throw new RangeError(
        `${quote(text)} does not go with ${this.#verdict()}; write the whole column one way`,
      )
    if (fitting.length < this.#styles.length) {
      this.#styles = fitting
      this.#because = `row ${row} shows`
    }
    const meanings = new Set(fitting.map((style) => readings[style] as string))
    if (meanings.size === 1) return [...meanings][0] as string
    const ways = fitting.map((style) => `${readings[style]} with ${this.#wording.flag} ${style}`)
    throw new Undecided(
      `${quote(text)} is ambiguous, and no other row settles it; it is ${ways.join(', or ')}`,
    )
  }

  #verdict(): string | undefined {
    return this.#because && `${this.#styles.map(this.#wording.name).join(' or ')}, as ${this.#because}`
  }
}
