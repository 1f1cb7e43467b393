import { spawn } from 'node:child_process'
import { once } from 'node:events'

export const TOKEN = 'benchmark'

export interface Served {
  /** Signs in to its console. */
  link: URL
  stop(): Promise<unknown>
}

/** Runs `evenkeel serve` in a process of its own, on a free port. */
export async function serve(options: string[], log: 'inherit' | 'ignore' = 'inherit'): Promise<Served> {
  const server = spawn(process.execPath, ['dist/cli/main.js', 'serve', '--port', '0', ...options], {
    env: { ...process.env, EVENKEEL_TOKEN: TOKEN },
    stdio: ['ignore', 'pipe', log],
  })
  process.once('exit', () => server.kill('SIGKILL'))
  const [welcome] = await once(server.stdout, 'data')
  return {
    link: new URL(/http\S+#sign-in=\S+/.exec(String(welcome))?.[0] ?? ''),
    stop: async () => server.kill() && once(server, 'exit'),
  }
}
