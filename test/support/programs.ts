import { findProgram } from '../../scripts/programs.js'

/** Whether the tests that need a program are skipped. Where programs are required they run, and fail. */
export function lacks(program, found = findProgram(program)) {
  if (found || process.env.TEST_REQUIRE_PROGRAMS) return false
  console.warn(`Skipping the tests that need ${program}, which is not installed.`)
  return true
}
