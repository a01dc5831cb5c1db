import { Badge } from "@/ui/Badge";
import { sentence } from "@/ui/format";

import { STANDING_TONES, type Standing } from "./standing";

export function StandingBadge({ standing }: { standing: Standing }) {
  return (
    <Badge tone={STANDING_TONES[standing]}>
      <span className="dot" />
      {sentence(standing)}
    </Badge>
  );
}
