import { defineStream, type Event, type EventOf } from 'evenkeel'
import { z } from 'zod'
import { code, normalizeCode } from '../../code.js'
import { storedMicros } from '../../instant.js'
import { freeText } from '../../text.js'
import { IMPORT_KINDS } from '../options.js'

/** The branch is null for a file of several, or of products. */
const step = z.object({ branch: code.nullable() })

/**
 * The record of imports, by their ids. An import says that it has started before it sends a row. That is
 * how a later run tells one that was cut short from a new file that happens to share some rows with earlier ones.
 */
export const imports = defineStream({
  name: 'imports',
  ordering: 'arrival',
  partitions: 1,
  normalizeKey: (id) => normalizeCode(id).toLowerCase(),
  events: {
    ImportStarted: step.extend({
      file: freeText.pipe(z.string().max(1024)),
      kind: z.enum(IMPORT_KINDS),
      rows: z.int().min(0).max(1e12),
      fresh: z.int().min(0).max(1e12),
      repeated: z.int().min(0).max(1e12),
      period: z.object({ from: storedMicros, to: storedMicros }).optional(),
    }),
    ImportFinished: step,
    ImportUndoStarted: step,
    ImportUndone: step,
  },
})

export type ImportStep = EventOf<typeof imports>

export function isImportStep(event: Event): event is ImportStep {
  return event.stream === imports.name
}
