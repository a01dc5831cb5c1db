import { TriangleAlert } from "lucide-react";

import type { BoardRow } from "@/api/types";
import { sentence, some } from "@/ui/format";

/** What holds a member up, or makes it hold up others. */
export function Hindrances({ row }: { row: BoardRow }) {
  const hindrances = [
    ...row.blockers,
    ...row.resources_awaited.map((resource) => `Waits for ${resource}`),
    ...row.notices.map(sentence),
    ...(row.bottleneck ? [`Bottleneck: ${row.bottleneck}`] : []),
  ];
  if (!hindrances.length) return null;
  return (
    <p className="note" data-tone="amber" title={hindrances.join("\n")}>
      <TriangleAlert />
      <span className="two-lines">{some(hindrances, 1)}</span>
    </p>
  );
}
