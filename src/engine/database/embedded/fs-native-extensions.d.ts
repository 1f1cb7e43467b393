// Pinned at 1.5.1, which has no types: 1.6.0 crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  /** Takes the kernel's exclusive lock on an open file. False if another open file holds it. */
  export function tryLock(descriptor: number): boolean
}
