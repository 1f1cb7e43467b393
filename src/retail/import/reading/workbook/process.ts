// The process that reads one workbook from its standard input, and sends the sheets to its parent.

import { buffer } from 'node:stream/consumers'
import type { WorkbookAnswer } from './open.js'
import { readSheets } from './sheets.js'

const answer: WorkbookAnswer = await readSheets(await buffer(process.stdin)).then(
  (sheets) => ({ sheets }),
  (error: Error) => ({ problem: error.message }),
)
// Listening keeps this process until the parent has the answer and lets go.
process.on('message', () => {}).send?.(answer)
