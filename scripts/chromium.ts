import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium } from 'playwright-core'

export const INSTALL_CHROMIUM = 'install Chromium, or name its program in CHROMIUM_BIN'

export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter)
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync)
}

export function findChromium(): string | undefined {
  return process.env.CHROMIUM_BIN || findProgram('chromium', 'chromium-browser', 'google-chrome')
}

/** It can resolve no name, so neither a page nor the browser itself reaches beyond this machine. */
export function launchChromium(): Promise<Browser> {
  const executablePath = findChromium()
  if (!executablePath) throw new Error(`To run this, ${INSTALL_CHROMIUM}.`)
  const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']
  return chromium.launch({ executablePath, args })
}
