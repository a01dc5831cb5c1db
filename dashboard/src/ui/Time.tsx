import { useNow } from "@/live/useTeam";

import { dateAndTime, relative } from "./format";

export function Time({ at }: { at: number }) {
  return (
    <time className="time" dateTime={new Date(at).toISOString()} title={dateAndTime(at)}>
      {relative(at, useNow())}
    </time>
  );
}
