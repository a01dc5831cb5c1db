import { useTeam } from "@/live/useTeam";
import { href } from "@/shell/route";

/** A webhook, a retired member or Sideband itself has no page to link to. */
export function MemberLink({ name }: { name: string }) {
  const isMember = useTeam(({ members }) => members.has(name));
  return (
    <a className="member truncate" href={isMember ? href(`/agents/${name}`) : undefined}>
      {name}
    </a>
  );
}
