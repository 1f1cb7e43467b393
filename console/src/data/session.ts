import { useSyncExternalStore } from 'react'

const NAME = 'evenkeel.token'
const listeners = new Set<() => void>()
let turnedAway = false

/** A session's token, or a read-only key. Never the admin token itself. */
export function readToken(): string | null {
  return localStorage.getItem(NAME)
}

/** Whether the server turned the last token away, as against its owner signing out. */
export function wasTurnedAway(): boolean {
  return turnedAway
}

export function keepToken(token: string | null, because?: 'turned-away'): void {
  turnedAway = because !== undefined
  if (token === null) localStorage.removeItem(NAME)
  else localStorage.setItem(NAME, token)
  for (const listener of listeners) listener()
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, readToken)
}

/** Signing out in one tab does so in all. */
function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  addEventListener('storage', listener)
  return () => {
    listeners.delete(listener)
    removeEventListener('storage', listener)
  }
}
