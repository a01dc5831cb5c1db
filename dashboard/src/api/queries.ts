import { QueryClient, useQuery, type QueryKey } from "@tanstack/react-query";

import { ApiError } from "./client";

const isPassing = (error: Error) => error instanceof ApiError && ["unknown", "unavailable"].includes(error.code);

// A gateway on this machine is reachable even when the browser thinks itself offline.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && isPassing(error) },
    mutations: { networkMode: "always" },
  },
});

const CATCH_UP_MS = 300;
const AFTER_FAILURE_MS = 3000;

/**
 * Fetches again for as long as its data is from another `version`. So a change during a fetch is never missed, and a
 * constant stream of changes costs one request at a time.
 */
export function useVersionedQuery<Data>(queryKey: QueryKey, version: number, fetch: () => Promise<Data>) {
  return useQuery({
    queryKey,
    queryFn: async () => ({ version, data: await fetch() }),
    select: ({ data }) => data,
    refetchInterval: ({ state }) => {
      if (state.error) return AFTER_FAILURE_MS;
      return state.data?.version !== version && CATCH_UP_MS;
    },
  });
}
