/** Node's flags for a short life. Optimising PGlite's WebAssembly would take more time than most tests do, and no core is free to help collect garbage. */
export const QUICK_START = ['--liftoff-only', '--single-threaded-gc']
