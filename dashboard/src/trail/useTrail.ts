import { useInfiniteQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";

import { api, body } from "@/api/client";
import { useVersionedQuery } from "@/api/queries";
import type { TrailPage, TrailQuery } from "@/api/types";

const NEWEST_LINES = 50;
const OLDER_LINES = 200;

export const fetchTrail = (query: TrailQuery) => body(api.GET("/v1/trail", { params: { query } }));

/**
 * The newest page follows `version`, and older pages hang from it. While the list is held, the page that it was held at
 * takes the newest one's place, so that nothing moves under the reader and no older page is fetched twice.
 */
export function useTrail(query: TrailQuery, version: number) {
  const newest = useVersionedQuery(["trail", query], version, () => fetchTrail({ ...query, limit: NEWEST_LINES }));
  const [held, setHeld] = useState<TrailPage>();
  const first = held ?? newest.data;

  const older = useInfiniteQuery({
    queryKey: ["trail", query, first?.older],
    queryFn: ({ pageParam }) => fetchTrail({ ...query, before: pageParam, limit: OLDER_LINES }),
    initialPageParam: first?.older ?? undefined,
    getNextPageParam: (page) => page.older,
    enabled: false,
    gcTime: 0,
  });

  const lines = useMemo(() => {
    const fresh = new Map(newest.data?.lines.map((line) => [line.place, line]));
    const top = first?.lines.map((line) => fresh.get(line.place) ?? line) ?? [];
    return top.concat(...(older.data?.pages.map((page) => page.lines) ?? []));
  }, [first, newest.data, older.data]);

  return {
    newest,
    older,
    lines,
    hasOlder: older.data ? older.hasNextPage : typeof first?.older === "number",
    hasNewer: newest.data?.lines[0]?.place !== first?.lines[0]?.place,
    hold: (isHeld: boolean) => setHeld(isHeld ? first : undefined),
  };
}
