import type { Seat } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { Headway } from "@/status/Headway";
import { Hindrances } from "@/status/Hindrances";
import { DialogButton } from "@/ui/DialogButton";
import { Facts } from "@/ui/Facts";
import { percent } from "@/ui/format";

function WholeStatus({ seat }: { seat: Seat }) {
  const row = useTeam(({ board }) => board.get(seat.name));
  const place = {
    Role: seat.role,
    Supervisor: seat.supervisor,
    Owners: seat.owners.join(", "),
    Groups: seat.groups.join(", "),
  };
  const status = row && {
    Goal: row.current_goal,
    Progress: row.progress,
    Now: row.current_action,
    Next: row.next_intent,
    Blockers: row.blockers.join("\n"),
    Findings: row.key_findings.join("\n"),
    Confidence: typeof row.confidence === "number" && percent(row.confidence),
    "Latest result": row.artifact_pointer,
    Holds: row.resources_held.join("\n"),
    Awaits: row.resources_awaited.join("\n"),
    "Awaited by": row.awaited_by.join(", "),
    Bottleneck: row.bottleneck,
    Notices: row.notices.join("\n"),
    "Paused by": row.paused_by,
    "Woken by mail": row.wakeable ? "Yes" : "No",
  };
  return <Facts facts={{ ...place, ...status }} />;
}

export function StatusStrip({ seat }: { seat: Seat }) {
  const row = useTeam(({ board }) => board.get(seat.name));
  if (!row) return null;
  return (
    <section className="status-strip" aria-label="Status">
      <div>
        <div className="row">
          <strong className="truncate">
            {row.current_goal || (seat.status_visible ? "No goal yet" : "You see only its presence")}
          </strong>
          <DialogButton className="text-button" label="Details" title={`Status of ${seat.name}`}>
            <WholeStatus seat={seat} />
          </DialogButton>
        </div>
        <p className="muted small truncate wide-only">{row.current_action}</p>
      </div>
      <Hindrances row={row} />
      <Headway row={row} />
    </section>
  );
}
