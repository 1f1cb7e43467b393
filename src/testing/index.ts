export type { Case, Expected, Result, TestEvent } from './result.js'
export type { ShakeOptions } from './shake.js'
export { startTester, type Tester, type TesterOptions } from './tester.js'
