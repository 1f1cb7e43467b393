import { QueryClient, type UseQueryResult, useQuery } from '@tanstack/react-query'
import type { Status } from 'evenkeel'
import type { Page } from 'evenkeel/server'
import { usePlace } from '../navigation'
import { type ApiError, get, type Query } from './api'

const PAGE_SIZE = 50

export type Asked<Body> = UseQueryResult<Body, ApiError>

// A server on this machine answers while the browser thinks itself offline. Polling does the trying again.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { networkMode: 'always', retry: false, gcTime: 60_000 } },
})

/** The answer of a route, asked for again and again while the page is in view. */
export function useApi<Body>(path: string, query: Query = {}, everyMs = 5000): Asked<Body> {
  return useQuery({
    queryKey: [path, query],
    queryFn: () => get<Body>(path, query),
    refetchInterval: everyMs,
  })
}

/** The page of a list that the URL's `after` names. */
export function usePage<Item, Body = Page<Item>>(path: string, query: Query = {}): Asked<Body> {
  return useApi<Body>(path, { limit: PAGE_SIZE, after: usePlace().filters.after, ...query })
}

/** It counts every parked key and waiting effect, so only the overview asks often. */
export function useStatus(everyMs = 10_000): Asked<Status> {
  return useApi<Status>('status', {}, everyMs)
}
