// The small files that the command line keeps in a data directory, each readable by its owner only.

import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** How commands on this machine reach the server that holds the directory. The token lasts for one run. */
export interface Announcement {
  url: string
  token: string
}

export function newToken(): string {
  return randomBytes(32).toString('base64url')
}

export function tokenPath(directory: string): string {
  return join(directory, 'admin-token')
}

export function readToken(directory: string): string | undefined {
  return readIfThere(tokenPath(directory))?.trim()
}

/** The directory's admin token, made on first use. */
export function ensureToken(directory: string): string {
  return ensure(tokenPath(directory), newToken())
}

/** The same for the key that signs webhooks. */
export function ensureSecret(directory: string): string {
  return ensure(secretPath(directory), `whsec_${randomBytes(32).toString('base64')}`)
}

export function secretPath(directory: string): string {
  return join(directory, 'webhook-secret')
}

function ensure(path: string, fresh: string): string {
  if (!existsSync(path)) {
    const draft = writeDraft(dirname(path), `${fresh}\n`)
    try {
      // Unlike a rename, a link fails if a process that started at the same moment was first.
      linkSync(draft, path)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
    } finally {
      rmSync(draft)
    }
  }
  return readFileSync(path, 'utf8').trim()
}

export function announce(directory: string, announcement: Announcement): void {
  renameSync(writeDraft(directory, JSON.stringify(announcement)), announcementPath(directory))
}

export function readAnnouncement(directory: string): Announcement | undefined {
  const text = readIfThere(announcementPath(directory))
  return text === undefined ? undefined : (JSON.parse(text) as Announcement)
}

export function withdrawAnnouncement(directory: string): void {
  rmSync(announcementPath(directory), { force: true })
}

function announcementPath(directory: string): string {
  return join(directory, 'server.json')
}

/** Files appear whole, under their own names, or not at all. */
function writeDraft(directory: string, text: string): string {
  mkdirSync(directory, { recursive: true, mode: 0o700 })
  const path = join(directory, `.draft-${randomBytes(8).toString('hex')}`)
  writeFileSync(path, text, { mode: 0o600, flush: true })
  return path
}

function readIfThere(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined
}
