import { type ReactNode, type SubmitEvent, useState } from 'react'
import { ApiError, get, post } from './data/api'
import { keepToken, wasTurnedAway } from './data/session'
import type { Viewer } from './data/viewer'
import { Field, valuesOf } from './parts/field'
import { Notice } from './parts/layout'

export function SignIn({ problem: earlier }: { problem: string | undefined }): ReactNode {
  const [problem, setProblem] = useState(
    earlier ?? (wasTurnedAway() ? 'Your session has ended, or your key was revoked.' : undefined),
  )

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    tokenToKeep(valuesOf(event.currentTarget).token?.trim() ?? '').then(keepToken, ({ message }: Error) =>
      setProblem(message),
    )
  }

  return (
    <main className="gate">
      <form className="card stack" onSubmit={submit}>
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Evenkeel</h1>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <Field
          label="Admin token, or a read-only key"
          name="token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
        />
        <button type="submit" className="button primary">
          Sign in
        </button>
        <p className="faint">
          Or run <code>evenkeel console</code> on the server, for a link that signs you in.
        </p>
      </form>
    </main>
  )
}

async function tokenToKeep(token: string): Promise<string> {
  if (!/^[!-~]+$/.test(token)) throw new Error('A token has only ASCII characters, and no spaces.')
  const { role } = await get<Viewer>('console', {}, token).catch((error: unknown) => {
    const ofBranch = error instanceof ApiError && error.status === 403
    throw ofBranch
      ? new Error(
          'This key is for one part of the app, such as a branch. The console needs the admin token or a read-only key.',
        )
      : error
  })
  return role === 'admin' ? (await post<{ token: string }>('console/sessions', {}, { token })).token : token
}
