/** A place in a key's history. */
export interface Version {
  readonly epoch: bigint
  readonly number: bigint
}

/** Consecutive versions of one epoch, both ends included. */
export interface VersionRange {
  epoch: bigint
  from: bigint
  to: bigint
}

export const BEFORE_FIRST: Version = { epoch: 0n, number: 0n }

export function compareVersions(a: Version, b: Version): number {
  return Number(a.epoch === b.epoch ? a.number - b.number : a.epoch - b.epoch)
}

/** Where a version stands to the last one that was used up. With `anyStart`, a key's first is next whatever it is. */
export function standing(
  version: Version,
  used: Version | undefined,
  anyStart = false,
): 'behind' | 'next' | 'ahead' {
  if (anyStart && !used) return 'next'
  const last = used ?? BEFORE_FIRST
  if (compareVersions(version, last) <= 0) return 'behind'
  return version.number === missingBefore(version, last).from ? 'next' : 'ahead'
}

/** What must come before a version that is ahead. An older epoch's end is unknown, so it is not waited for. */
export function missingBefore({ epoch, number }: Version, last: Version = BEFORE_FIRST): VersionRange {
  return { epoch, from: epoch === last.epoch ? last.number + 1n : 1n, to: number - 1n }
}

export function versionName({ epoch, number }: Version): string {
  return `${epoch}.${number}`
}

/** A version or an epoch as JSON holds it without losing a digit: a number, or past 2^53 a decimal string. */
export type JsonVersion = number | string

export interface JsonRange {
  epoch: JsonVersion
  from: JsonVersion
  to: JsonVersion
}

export function jsonVersion(value: bigint | string): JsonVersion {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
}

export function jsonRange({ epoch, from, to }: VersionRange): JsonRange {
  return { epoch: jsonVersion(epoch), from: jsonVersion(from), to: jsonVersion(to) }
}

/** Such as "version 3", or "versions 1 to 4 of epoch 2". */
export function describeRange({ epoch, from, to }: JsonRange | VersionRange): string {
  return `${from === to ? `version ${from}` : `versions ${from} to ${to}`}${epoch ? ` of epoch ${epoch}` : ''}`
}

/** The version in two nullable columns, read as text. */
export function storedVersion(epoch: string | null, number: string | null): Version | undefined {
  return epoch === null || number === null ? undefined : { epoch: BigInt(epoch), number: BigInt(number) }
}
