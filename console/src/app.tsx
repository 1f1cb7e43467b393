import { useQuery } from '@tanstack/react-query'
import { type ReactNode, useEffect, useState } from 'react'
import { type ApiError, get, redeem } from './data/api'
import { queryClient } from './data/queries'
import { keepToken, useToken } from './data/session'
import { type Viewer, ViewerContext } from './data/viewer'
import { usePlace } from './navigation'
import { Actions } from './parts/actions'
import { Loaded } from './parts/layout'
import { Shell } from './shell'
import { SignIn } from './sign-in'

export function App(): ReactNode {
  const token = useToken()
  const { pending, problem } = useSignInLink()
  useEffect(() => {
    // Whoever signs in next must not see what the last one was shown.
    if (token === null) queryClient.clear()
  }, [token])
  if (pending) return null
  return token === null ? <SignIn problem={problem} /> : <SignedIn token={token} />
}

function SignedIn({ token }: { token: string }): ReactNode {
  const viewer = useQuery<Viewer, ApiError>({
    queryKey: ['console', token],
    queryFn: () => get<Viewer>('console'),
    refetchInterval: 5000,
  })
  if (!viewer.data)
    return (
      <main className="gate">
        <Loaded from={viewer}>{() => null}</Loaded>
      </main>
    )
  return (
    <ViewerContext value={viewer.data}>
      <Actions>
        <Shell />
      </Actions>
    </ViewerContext>
  )
}

/** Trades the code of a link for a session, and takes it out of the address and the history. */
function useSignInLink(): { pending: boolean; problem: string | undefined } {
  usePlace()
  const code = /^#sign-in=(.+)/.exec(location.hash)?.[1]
  const [problem, setProblem] = useState<string>()
  useEffect(() => {
    if (code === undefined) return
    redeem(code)
      .then(keepToken, ({ message }: Error) => setProblem(message))
      .finally(() => location.replace('#/'))
  }, [code])
  return { pending: code !== undefined, problem }
}
