import { useMemo } from "react";

import { useTeam } from "@/live/useTeam";
import { useIsPhone } from "@/ui/hooks";
import { byName } from "@/ui/format";

import { layOut, type Chart, type Placement } from "./layout";
import { ring } from "./ring";

const LARGEST_RING = 48;

/** Where everyone stands: in the organisation, or in a ring if `only` names few enough. */
export function useChart(only: Set<string> | undefined, focus: string): Chart {
  const members = useTeam((team) => team.members);
  const isPhone = useIsPhone();
  const isPart = only !== undefined;
  // As text, since a seat changes with every message and its place in the organisation hardly ever.
  const organisation = JSON.stringify(
    [...members.values()]
      .filter(({ name }) => only?.has(name) ?? true)
      .map(({ name, supervisor }) => ({ name, supervisor })),
  );

  return useMemo(() => {
    const seats = (JSON.parse(organisation) as Placement[]).sort(byName);
    if (!isPart || seats.length > LARGEST_RING) return layOut(seats, isPhone);
    const names = seats.map(({ name }) => name);
    return ring(names, names.includes(focus) ? focus : undefined);
  }, [organisation, isPart, focus, isPhone]);
}
