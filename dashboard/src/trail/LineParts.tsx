import { History } from "lucide-react";

import type { LogLine } from "@/api/types";
import { KIND_TONES } from "@/mail/kinds";
import { href } from "@/shell/route";
import { Badge, type Tone } from "@/ui/Badge";
import { some } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";

export function lineTone({ event, kind }: LogLine): Tone {
  if (event === "refused") return "red";
  return event === "message" && kind ? KIND_TONES[kind] : "grey";
}

export function LineBadge({ line }: { line: LogLine }) {
  return <Badge tone={lineTone(line)}>{line.event === "message" ? line.kind : line.event}</Badge>;
}

export function Parties({ line: { from, to, message } }: { line: LogLine }) {
  const audience = message?.channel
    ? `#${message.channel}`
    : some(
        to.filter((name) => name !== from),
        2,
      );
  return (
    <span className="parties muted truncate">
      {from ? <MemberLink name={from} /> : "system"}
      {audience && ` → ${audience}`}
    </span>
  );
}

export function MomentLink({ id }: { id: number }) {
  const label = "See the team at this moment";
  return (
    <a className="icon-button" href={href("/team", { id, at: undefined })} aria-label={label} title={label}>
      <History />
    </a>
  );
}
