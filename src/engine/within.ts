import { EvenkeelError } from './errors.js'

/** Gives up on work that takes too long. The work itself cannot be stopped. */
export async function within<T>(timeoutMs: number, who: string, work: () => T | Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new EvenkeelError('handler-timeout', `${who} took longer than ${timeoutMs} ms.`)),
      timeoutMs,
    )
  })
  try {
    return await Promise.race([work(), timeout])
  } finally {
    clearTimeout(timer)
  }
}
