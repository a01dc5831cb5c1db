import { CircleCheck } from "lucide-react";
import { useMemo } from "react";

import { api, body } from "@/api/client";
import { useTeam } from "@/live/useTeam";
import { KIND_TONES } from "@/mail/kinds";
import { useChoice, useParam } from "@/shell/route";
import { MemberSelect, Select } from "@/ui/Fields";
import { Legend, type LegendEntry } from "@/ui/Legend";
import { Toolbar } from "@/ui/Page";
import { Empty, ErrorNote } from "@/ui/States";

import { usePeriod } from "../usePeriod";
import { Canvas } from "./Canvas";
import { talkTies, waitTies, type Tie } from "./ties";
import { useChart } from "./useChart";

/** More would hide the organisation. */
const MOST_TALK_TIES = 40;
const LAYERS = { waits: "Only waits" };

const LEGEND: LegendEntry[] = [
  { label: "Supervises", tone: "grey", mark: "line" },
  { label: "Directs", tone: KIND_TONES.upstream, mark: "line" },
  { label: "Reports", tone: KIND_TONES.downstream, mark: "line" },
  { label: "Collaborates", tone: KIND_TONES.lateral, mark: "line" },
  { label: "Tells a peer", tone: KIND_TONES.peer, mark: "line" },
  { label: "Waits for", tone: "amber", mark: "dashes" },
  { label: "Deadlock", tone: "red", mark: "heavy" },
];

export default function Graph() {
  const { query, field } = usePeriod("traffic", (query) => body(api.GET("/v1/traffic", { params: { query } })));
  const [focus, setFocus] = useParam("focus");
  const [layer, setLayer] = useChoice("show", LAYERS);
  const waits = useTeam((team) => team.waits);
  const deadlocks = useTeam((team) => team.deadlocks);

  const { ties, only, talkCount } = useMemo(() => {
    const isInFocus = ({ from, to }: Tie) => !focus || from === focus || to === focus;
    const talk = layer ? [] : talkTies(query.data ?? []).filter(isInFocus);
    const ties = [...talk.slice(0, MOST_TALK_TIES), ...waitTies(waits, deadlocks).filter(isInFocus)];
    const only = focus || layer ? new Set([focus, ...ties.flatMap(({ from, to }) => [from, to])]) : undefined;
    return { ties, only, talkCount: talk.length };
  }, [query.data, waits, deadlocks, focus, layer]);
  const chart = useChart(only, focus);

  return (
    <>
      <Toolbar>
        <MemberSelect label="Focus on" blank="Everyone" value={focus} onChange={setFocus} />
        <Select label="Show" blank="Talk and waits" options={LAYERS} value={layer} onChange={setLayer} />
        {!layer && field}
        {talkCount > MOST_TALK_TIES && (
          <span className="muted small">
            The {MOST_TALK_TIES} busiest of {talkCount} lines of talk
          </span>
        )}
        <ErrorNote error={query.error} />
      </Toolbar>
      <div className="fill graph">
        {layer && !ties.length ? (
          <Empty icon={CircleCheck} title="Nobody is waiting" />
        ) : (
          <Canvas chart={chart} ties={ties} />
        )}
      </div>
      <div className="graph-legend">
        <Legend entries={LEGEND} />
      </div>
    </>
  );
}
