import { createContext, use } from "react";
import { useStore, type StoreApi } from "zustand";

import { useMoment } from "@/shell/route";

import type { Team } from "./team";

export type TeamStore = StoreApi<Team>;

/** The team that the views show: the live one, or that of an earlier moment. */
export const TeamContext = createContext<TeamStore | undefined>(undefined);

export function useTeam<Part>(select: (team: Team) => Part): Part {
  const store = use(TeamContext);
  if (!store) throw new Error("useTeam needs a TeamContext");
  return useStore(store, select);
}

const TICK_MS = 5000;

/** The gateway's time, so that a wrong clock in the browser does no harm. It is coarse, to spare renders. */
export const useNow = () => useTeam(({ at }) => at - (at % TICK_MS));

/** Where lists and periods end while the past is shown. */
export function useHorizon() {
  const isPast = useMoment() !== undefined;
  const through = useTeam(({ seq }) => (isPast ? seq : undefined));
  const until = useTeam(({ at }) => (isPast ? at : undefined));
  return { through, until };
}
