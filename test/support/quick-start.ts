/** Node's flags for a short life. Optimising PGlite's WebAssembly would take more time than most tests do. */
export const QUICK_START = ['--liftoff-only']
