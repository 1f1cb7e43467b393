import { useSyncExternalStore } from 'react'

const NAME = 'evenkeel.token'
const listeners = new Set<() => void>()

/** A session's token, or a read-only key. Never the admin token itself. */
export function readToken(): string | null {
  return localStorage.getItem(NAME)
}

export function keepToken(token: string | null): void {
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
