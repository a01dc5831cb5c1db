import { memo } from "react";

import type { BoardRow, Seat } from "@/api/types";
import { href } from "@/shell/route";
import { Headway } from "@/status/Headway";
import { Hindrances } from "@/status/Hindrances";
import type { Standing } from "@/status/standing";
import { StandingBadge } from "@/status/StandingBadge";
import { some } from "@/ui/format";
import { Time } from "@/ui/Time";

export interface Agent {
  seat: Seat;
  row: BoardRow | undefined;
  standing: Standing;
}

export const AgentCard = memo(function AgentCard({ seat, row, standing }: Agent) {
  const particulars = [
    seat.supervisor && `under ${seat.supervisor}`,
    seat.unread && `${seat.unread} unread`,
    row?.awaited_by.length && `awaited by ${some(row.awaited_by, 1)}`,
  ];
  return (
    <article className="agent-card card stack" aria-label={seat.name}>
      <header>
        <div className="row">
          <h2 className="grow truncate">
            <a href={href(`/agents/${seat.name}`)}>{seat.name}</a>
          </h2>
          <StandingBadge standing={standing} />
        </div>
        <p className="muted small truncate">{seat.role}</p>
      </header>
      <div>
        {row?.current_goal ? (
          <p className="two-lines">{row.current_goal}</p>
        ) : (
          <p className="muted">{seat.status_visible ? "No goal yet" : "You see only its presence"}</p>
        )}
        <p className="muted small truncate">{row?.current_action}</p>
      </div>
      {row && <Hindrances row={row} />}
      <footer className="stack">
        {row && <Headway row={row} />}
        <div className="row muted small">
          <span className="grow truncate">{particulars.filter(Boolean).join(" · ")}</span>
          {!!row?.seen_at && <Time at={row.seen_at} />}
        </div>
      </footer>
    </article>
  );
});
