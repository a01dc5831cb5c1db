import { useEffect, useState } from "react";
import { createStore } from "zustand";

import { noteSeen } from "@/api/client";

import { followTeam } from "./connection";
import type { TeamStore } from "./useTeam";

/** The store is absent until the first frame, and keeps its last state while the connection is lost. */
export function useLiveTeam(pageKey: string) {
  const [store, setStore] = useState<TeamStore>();
  const [isLost, setLost] = useState(false);

  useEffect(() => {
    let live: TeamStore | undefined;
    return followTeam(pageKey, {
      onTeam(team) {
        noteSeen(team.seq);
        live ??= createStore(() => team);
        live.setState(team, true);
        setStore(live);
        setLost(false);
      },
      onLost: () => setLost(true),
    });
  }, [pageKey]);

  return { store, isLost };
}
