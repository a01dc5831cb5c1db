import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { useHorizon } from "@/live/useTeam";
import { useChoice } from "@/shell/route";
import { Select } from "@/ui/Fields";

const PERIODS_IN_SECONDS = {
  "900": "Last 15 minutes",
  "3600": "Last hour",
  "21600": "Last 6 hours",
  "86400": "Last day",
  "604800": "Last week",
};
const REFRESH_MS = 10_000;

/** Figures for a period that ends at the viewed moment, and the field that chooses its length. */
export function usePeriod<Data>(name: string, fetch: (query: { seconds: number; until?: number }) => Promise<Data>) {
  const [seconds = "3600", setSeconds] = useChoice("period", PERIODS_IN_SECONDS);
  const period = { seconds: Number(seconds), until: useHorizon().until };
  const query = useQuery({
    queryKey: [name, period],
    queryFn: () => fetch(period),
    refetchInterval: period.until === undefined && REFRESH_MS,
    placeholderData: keepPreviousData,
  });
  return { query, field: <Select label="Period" options={PERIODS_IN_SECONDS} value={seconds} onChange={setSeconds} /> };
}
