import { skipToken, useQuery } from "@tanstack/react-query";
import { createStore } from "zustand";

import { api, body } from "@/api/client";
import type { Overview } from "@/api/types";
import type { Moment } from "@/shell/route";

import { applyFrame } from "./team";

const toStore = (overview: Overview) => createStore(() => applyFrame(undefined, overview));

export function usePastTeam(moment: Moment | undefined) {
  return useQuery({
    queryKey: ["overview", moment],
    queryFn: moment ? () => body(api.GET("/v1/overview", { params: { query: moment } })) : skipToken,
    select: toStore,
    staleTime: Infinity,
  });
}
