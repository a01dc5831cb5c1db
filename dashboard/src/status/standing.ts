import type { BoardRow, Presence } from "@/api/types";
import type { Team } from "@/live/team";
import type { Tone } from "@/ui/Badge";

export type Standing = Presence | "paused" | "deadlocked";

/** Most in need of attention first. */
export const STANDING_TONES: Record<Standing, Tone> = {
  deadlocked: "red",
  stuck: "pink",
  blocked: "amber",
  paused: "indigo",
  working: "green",
  idle: "blue",
  offline: "grey",
};

export function deadlockedMembers(deadlocks: Team["deadlocks"]): Set<string> {
  return new Set(
    [...deadlocks.values()].flatMap(({ waits, crowd }) => [...crowd, ...waits.map(({ waiter }) => waiter)]),
  );
}

/** A member's presence, unless something that matters more is true of it. */
export function standingOf(row: BoardRow | undefined, isDeadlocked: boolean): Standing {
  if (isDeadlocked) return "deadlocked";
  return row?.paused_by ? "paused" : (row?.presence ?? "offline");
}

export const standingIn = ({ board, deadlocks }: Team, name: string) =>
  standingOf(board.get(name), deadlockedMembers(deadlocks).has(name));
