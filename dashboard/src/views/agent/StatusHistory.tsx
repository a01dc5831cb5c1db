import type { ReactNode } from "react";

import { api, body } from "@/api/client";
import { useVersionedQuery } from "@/api/queries";
import { useTeam } from "@/live/useTeam";
import { STANDING_TONES } from "@/status/standing";
import { sentence } from "@/ui/format";
import { Loaded } from "@/ui/States";
import { Time } from "@/ui/Time";
import { VirtualList } from "@/ui/VirtualList";
import { useMoment } from "@/shell/route";

const versionOf = ({ version }: { version: number }) => version;

export function StatusHistory({ name, empty }: { name: string; empty: ReactNode }) {
  const version = useTeam(({ board }) => board.get(name)?.version ?? 0);
  const query = { tier: "milestone", before: useMoment() && version + 1 } as const;
  const history = useVersionedQuery(["history", name, query], version, async () => {
    const statuses = await body(api.GET("/v1/members/{name}/history", { params: { path: { name }, query } }));
    return statuses.sort((a, b) => b.version - a.version);
  });

  return (
    <Loaded query={history}>
      {(statuses) =>
        statuses.length ? (
          <VirtualList label="Status changes" items={statuses} keyOf={versionOf} usualHeight={36}>
            {({ presence, change, key_findings, updated_at }) => (
              <div className="status-change" data-tone={STANDING_TONES[presence]}>
                <span className="dot" role="img" aria-label={presence} title={presence} />
                <p className="grow">{sentence(change || key_findings.at(-1) || presence)}</p>
                <Time at={updated_at} />
              </div>
            )}
          </VirtualList>
        ) : (
          empty
        )
      }
    </Loaded>
  );
}
