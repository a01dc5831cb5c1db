import type { Message } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { Badge } from "@/ui/Badge";

import { authority, messageTone } from "./kinds";

export function AuthorityBadge({ message }: { message: Message }) {
  const isFromHuman = useTeam(({ members }) => members.get(message.from)?.kind === "human");
  return (
    <Badge tone={messageTone(message)} title={`Arrives as ${message.kind}`}>
      {authority(message, isFromHuman)}
    </Badge>
  );
}
