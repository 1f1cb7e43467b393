import { ImportError } from '../../options.js'

export const LARGEST_BYTES = 50e6
export const LARGEST_UNPACKED_BYTES = 500e6
export const HEAP_MB = 2000

const PROBLEMS = {
  size: 'is over the limit of 50 MB',
  unpacked: 'unpacks to over the limit of 500 MB',
  heap: 'needs more than the limit of 2 GB for its cells',
}

export function overLimit(limit: keyof typeof PROBLEMS): ImportError {
  return new ImportError(`This workbook ${PROBLEMS[limit]}. Save it as CSV, which has no limit.`)
}
