import type { Overview } from "@/api/types";

const KEYED = ["members", "board", "channels", "needs", "unread", "tasks", "claims", "alerts", "deadlocks"] as const;
type Keyed = (typeof KEYED)[number];

/** An overview with real maps, since a member may well be called `constructor`. */
export type Team = Omit<Overview, Keyed> & { [Key in Keyed]: ReadonlyMap<string, Overview[Key][string]> };

/** What has changed, with `null` for an item that is gone. */
export type Frame = Partial<Omit<Overview, Keyed> & Record<Keyed, Record<string, unknown>>>;

function patched(items: ReadonlyMap<string, unknown> | undefined, changes: Record<string, unknown>) {
  const result = new Map(items);
  for (const [key, item] of Object.entries(changes)) {
    if (item === null) result.delete(key);
    else result.set(key, item);
  }
  return result;
}

/** Whatever the frame leaves alone keeps its identity, so that its views do not render again. */
export function applyFrame(team: Team | undefined, frame: Frame): Team {
  const maps = KEYED.map((key) => [key, frame[key] ? patched(team?.[key], frame[key]) : team?.[key]]);
  return { ...team, ...frame, ...Object.fromEntries(maps) } as Team;
}
