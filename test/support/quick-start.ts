/**
 * Node's flags for a short life on a busy machine. Optimising all of PGlite's WebAssembly
 * takes more time than most tests win back, and no core is free to help collect garbage.
 */
export const QUICK_START = ['--liftoff-only', '--single-threaded-gc']
