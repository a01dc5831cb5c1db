import type { BoardRow } from "@/api/types";
import { useNow } from "@/live/useTeam";
import { dateAndTime, duration, percent } from "@/ui/format";
import { Meter } from "@/ui/Meter";

function Finish({ at }: { at: number }) {
  const left = at - useNow();
  return (
    <span className="time push" title={`At its pace so far, it finishes on ${dateAndTime(at)}`}>
      {left > 0 ? `done in ~${duration(left)}` : "overdue"}
    </span>
  );
}

/** Progress and estimated finish. */
export function Headway({ row: { progress, completion, finish_at } }: { row: BoardRow }) {
  const hasCompletion = typeof completion === "number";
  if (!progress && !hasCompletion) return null;
  return (
    <div className="stack tight">
      <div className="row muted small">
        <span className="truncate">{progress || percent(completion ?? 0)}</span>
        {finish_at && <Finish at={finish_at} />}
      </div>
      {hasCompletion && <Meter share={completion} tone="indigo" />}
    </div>
  );
}
