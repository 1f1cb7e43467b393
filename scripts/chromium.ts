import { type Browser, chromium } from 'playwright-core'
import { findProgram } from './programs.js'

export function findChromium(): string | undefined {
  return process.env.CHROMIUM_BIN || findProgram('chromium', 'chromium-browser', 'google-chrome')
}

/** It can resolve no name, so neither a page nor the browser itself reaches beyond this machine. */
export function launchChromium(): Promise<Browser> {
  const executablePath = findChromium()
  if (!executablePath) throw new Error('To run this, install Chromium, or name its program in CHROMIUM_BIN.')
  const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']
  return chromium.launch({ executablePath, args })
}
