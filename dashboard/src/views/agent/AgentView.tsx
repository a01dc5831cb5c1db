import "./agent.css";

import { UserX } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { Composer } from "@/mail/Composer";
import { PauseButton } from "@/status/PauseButton";
import { standingIn } from "@/status/standing";
import { StandingBadge } from "@/status/StandingBadge";
import { Badge } from "@/ui/Badge";
import { Page } from "@/ui/Page";
import { Empty } from "@/ui/States";

import { Panes } from "./Panes";
import { StatusStrip } from "./StatusStrip";

export default function AgentView({ name }: { name: string }) {
  const seat = useTeam(({ members }) => members.get(name));
  const standing = useTeam((team) => standingIn(team, name));
  if (!seat) {
    return (
      <Page title="No such member">
        <Empty icon={UserX} title="Nobody in the team has this name">
          It may have been retired. Its messages are still in the audit trail.
        </Empty>
      </Page>
    );
  }

  const header = (
    <>
      {seat.kind === "human" ? <Badge>Human</Badge> : <StandingBadge standing={standing} />}
      <span className="muted grow truncate">{seat.role}</span>
      <PauseButton name={name} />
    </>
  );
  return (
    <Page title={name} header={header}>
      <StatusStrip seat={seat} />
      <Panes seat={seat} />
      {seat.verbs.length > 0 && (
        <div className="composer">
          <Composer to={seat} />
        </div>
      )}
    </Page>
  );
}
