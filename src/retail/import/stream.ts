import { defineStream } from 'evenkeel'
import { z } from 'zod'

/**
 * An import says that it has started before it sends a row. That is how a later run tells an import
 * that was cut short from a new file that happens to share some rows with earlier ones.
 */
export const imports = defineStream({
  name: 'imports',
  ordering: 'arrival',
  partitions: 1,
  events: { ImportStarted: z.object({ rows: z.int() }) },
})
