import { spawn } from 'node:child_process'
import { once } from 'node:events'

export const TOKEN = 'benchmark'

export interface Served {
  /** Signs in to its console. */
  link: URL
  port: number
  pid: number
  stop(): Promise<unknown>
}

/** Runs `evenkeel serve` in a process of its own, on a free port. */
export async function serve(options: string[], log: 'inherit' | 'ignore' = 'inherit'): Promise<Served> {
  // An app of the benchmarks is in TypeScript.
  const loader = options.includes('--app') ? process.execArgv : []
  const server = spawn(
    process.execPath,
    [...loader, 'dist/cli/main.js', 'serve', '--port', '0', ...options],
    {
      env: { ...process.env, EVENKEEL_TOKEN: TOKEN },
      stdio: ['ignore', 'pipe', log],
    },
  )
  const kill = () => server.kill('SIGKILL')
  process.once('exit', kill)
  server.once('exit', () => process.off('exit', kill))
  const [welcome] = await once(server.stdout, 'data')
  const link = new URL(/http\S+#sign-in=\S+/.exec(String(welcome))?.[0] ?? '')
  return {
    link,
    port: Number(link.port),
    pid: server.pid as number,
    stop: async () => server.kill() && once(server, 'exit'),
  }
}
