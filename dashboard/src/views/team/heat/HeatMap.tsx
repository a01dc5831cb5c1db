import "./heat.css";

import { AxisTop } from "@visx/axis";
import { scaleTime } from "@visx/scale";
import { CircleCheck } from "lucide-react";

import { api, body } from "@/api/client";
import type { Seat, StallCause, Stalls } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import type { Tone } from "@/ui/Badge";
import { byName, DAY, dayOfYear, duration, sentence, timeOfDay } from "@/ui/format";
import { useWidth } from "@/ui/hooks";
import { Legend } from "@/ui/Legend";
import { MemberLink } from "@/ui/MemberLink";
import { Toolbar } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { VirtualList } from "@/ui/VirtualList";

import { usePeriod } from "../usePeriod";

const CAUSE_TONES: Record<StallCause, Tone> = {
  paused: "indigo",
  waiting: "blue",
  blocked: "amber",
  stuck: "pink",
  deadlocked: "red",
};
const PX_PER_TICK = 90;
/** As a share of its slot. */
const CELL_WIDTH = 0.88;

interface Lane {
  member: string;
  cells: Stalls["cells"];
  stalledMs: number;
}

const memberOf = (lane: Lane) => lane.member;

/** Those who stood still longest come first. */
function lanesOf({ cells, slot_ms }: Stalls, seats: Seat[]): Lane[] {
  const blank = (member: string): Lane => ({ member, cells: [], stalledMs: 0 });
  const agents = seats.filter((seat) => seat.kind === "agent" && seat.status_visible).sort(byName);
  const lanes = new Map(agents.map(({ name }) => [name, blank(name)]));
  for (const cell of cells) {
    const lane = lanes.get(cell.member) ?? blank(cell.member);
    lane.cells.push(cell);
    lane.stalledMs += cell.share * slot_ms;
    lanes.set(cell.member, lane);
  }
  return [...lanes.values()].sort((a, b) => b.stalledMs - a.stalledMs);
}

export default function HeatMap() {
  const members = useTeam((team) => team.members);
  const { query, field } = usePeriod("stalls", (query) => body(api.GET("/v1/stalls", { params: { query } })));
  return (
    <>
      <Toolbar>
        {field}
        <span className="muted grow wide-only">Where work stood still. The stronger the colour, the longer.</span>
        <Legend entries={Object.entries(CAUSE_TONES).map(([cause, tone]) => ({ label: sentence(cause), tone }))} />
      </Toolbar>
      <Loaded query={query}>
        {(stalls) =>
          stalls.cells.length ? (
            <>
              <TimeAxis stalls={stalls} />
              <VirtualList
                label="Stalls by member"
                items={lanesOf(stalls, [...members.values()])}
                keyOf={memberOf}
                usualHeight={30}
              >
                {(lane) => <LaneRow lane={lane} stalls={stalls} />}
              </VirtualList>
            </>
          ) : (
            <Empty icon={CircleCheck} title="Nobody's work stood still in this period" />
          )
        }
      </Loaded>
    </>
  );
}

function TimeAxis({ stalls: { since, slots, slot_ms } }: { stalls: Stalls }) {
  const [measured, width] = useWidth();
  const length = slots * slot_ms;
  const label = length > 2 * DAY ? dayOfYear : timeOfDay;
  return (
    <div className="lane time-axis" aria-hidden>
      <span />
      <div ref={measured}>
        <svg width="100%" height={24}>
          <AxisTop
            top={23}
            scale={scaleTime({ domain: [since, since + length], range: [0, width] })}
            numTicks={Math.min(7, Math.ceil(width / PX_PER_TICK))}
            tickFormat={(time) => label(Number(time))}
            tickLength={4}
            hideAxisLine
          />
        </svg>
      </div>
    </div>
  );
}

function LaneRow({
  lane: { member, cells, stalledMs },
  stalls: { since, slots, slot_ms },
}: {
  lane: Lane;
  stalls: Stalls;
}) {
  const causes = [...new Set(cells.map(({ cause }) => cause))].join(", ") || "no stall";
  return (
    <div className="lane">
      <MemberLink name={member} />
      <svg
        className="cells"
        viewBox={`0 0 ${slots} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${member}: ${causes}`}
      >
        <line x2={slots} y1={0.5} y2={0.5} strokeDasharray={`${CELL_WIDTH} ${1 - CELL_WIDTH}`} />
        {cells.map(({ slot, share, cause }) => (
          <rect
            key={slot}
            x={slot}
            width={CELL_WIDTH}
            height={1}
            data-tone={CAUSE_TONES[cause]}
            opacity={0.3 + 0.7 * share}
          >
            <title>{`${timeOfDay(since + slot * slot_ms)}: ${cause}, ${duration(share * slot_ms)}`}</title>
          </rect>
        ))}
      </svg>
      <span className="time">{stalledMs > 0 && duration(stalledMs)}</span>
    </div>
  );
}
