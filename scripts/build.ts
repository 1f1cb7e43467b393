import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, rmSync } from 'node:fs'
import { build } from 'vite'

rmSync('dist', { recursive: true, force: true })
const compiler = spawnSync('tsc -p tsconfig.build.json', { stdio: 'inherit', shell: true })
if (compiler.status !== 0) process.exit(1)

// Migrations are read at run time, from beside the code that owns their tables.
cpSync('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') })
chmodSync('dist/cli/main.js', 0o755)

await build({ configFile: 'console/vite.config.ts' })
