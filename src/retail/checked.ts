import { z } from 'zod'

/** Makes a Zod transform of a function that throws a RangeError to say what is wrong with its input. */
export function checkedBy<In, Out>(parse: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return parse(input)
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      context.addIssue(error.message)
      return z.NEVER
    }
  }
}
