import { Handle, Position, type NodeProps } from "@xyflow/react";
import { User } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { href } from "@/shell/route";
import { STANDING_TONES, standingIn } from "@/status/standing";

const handles = (
  <>
    <Handle type="target" position={Position.Top} isConnectable={false} />
    <Handle type="source" position={Position.Bottom} isConnectable={false} />
  </>
);

export function MemberNode({ id: name }: NodeProps) {
  const isHuman = useTeam(({ members }) => members.get(name)?.kind === "human");
  const standing = useTeam((team) => standingIn(team, name));
  const caption = isHuman ? "human" : standing;
  return (
    <>
      <a
        className="member-node row"
        title={`${name}: ${caption}`}
        href={href(`/agents/${name}`)}
        data-tone={isHuman ? "grey" : STANDING_TONES[standing]}
        data-standing={caption}
      >
        {isHuman ? <User /> : <span className="dot" />}
        <span className="grow">
          <strong className="truncate">{name}</strong> <span className="muted">{caption}</span>
        </span>
      </a>
      {handles}
    </>
  );
}

export function FrameNode() {
  return <div className="frame-node">{handles}</div>;
}
