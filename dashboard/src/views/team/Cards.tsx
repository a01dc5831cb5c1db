import "./cards.css";

import { Users } from "lucide-react";
import { useMemo } from "react";

import { useTeam } from "@/live/useTeam";
import { useChoice, useParam } from "@/shell/route";
import { deadlockedMembers, STANDING_TONES, standingOf } from "@/status/standing";
import { SearchField } from "@/ui/Fields";
import { byName, sentence } from "@/ui/format";
import { useWidth } from "@/ui/hooks";
import { Toolbar } from "@/ui/Page";
import { Empty } from "@/ui/States";
import { VirtualList } from "@/ui/VirtualList";

import { AgentCard, type Agent } from "./AgentCard";

const NARROWEST_CARD = 290;

const rowKey = (row: Agent[]) => row[0]?.seat.name ?? "";

const inRowsOf = (length: number, agents: Agent[]) =>
  Array.from({ length: Math.ceil(agents.length / length) }, (_, row) => agents.slice(row * length, (row + 1) * length));

function mentions({ seat, row }: Agent, words: string) {
  const texts = [seat.name, seat.role, ...seat.groups, row?.current_goal];
  return texts.some((text) => text?.toLowerCase().includes(words.trim().toLowerCase()));
}

function useAgents(): Agent[] {
  const members = useTeam((team) => team.members);
  const board = useTeam((team) => team.board);
  const deadlocked = deadlockedMembers(useTeam((team) => team.deadlocks));
  const seats = useMemo(() => [...members.values()].filter(({ kind }) => kind === "agent").sort(byName), [members]);
  return seats.map((seat) => {
    const row = board.get(seat.name);
    return { seat, row, standing: standingOf(row, deadlocked.has(seat.name)) };
  });
}

export function Cards() {
  const [search, setSearch] = useParam("search");
  const [only, setOnly] = useChoice("only", STANDING_TONES);
  const [measured, width] = useWidth();
  const found = useAgents().filter((agent) => mentions(agent, search));
  const shown = found.filter(({ standing }) => !only || standing === only);
  const columns = Math.max(1, Math.floor(width / NARROWEST_CARD));

  return (
    <>
      <Toolbar>
        <SearchField label="Filter by name, role or goal" value={search} onChange={setSearch} />
        <div className="chips row">
          {Object.entries(STANDING_TONES).map(([standing, tone]) => {
            const count = found.filter((agent) => agent.standing === standing).length;
            const isOn = standing === only;
            return (
              (count > 0 || isOn) && (
                <button
                  key={standing}
                  className="button"
                  data-tone={tone}
                  aria-pressed={isOn}
                  onClick={() => setOnly(isOn ? "" : standing)}
                >
                  <span className="dot" /> {sentence(standing)} <span className="muted">{count}</span>
                </button>
              )
            );
          })}
        </div>
      </Toolbar>
      <div ref={measured} className="fill">
        {shown.length ? (
          <VirtualList label="Agents" items={inRowsOf(columns, shown)} keyOf={rowKey} usualHeight={190}>
            {(row) => (
              <div className="card-row" style={{ gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))` }}>
                {row.map((agent) => (
                  <AgentCard key={agent.seat.name} {...agent} />
                ))}
              </div>
            )}
          </VirtualList>
        ) : (
          <Empty icon={Users} title={search || only ? "No agent matches" : "This team has no agents yet"} />
        )}
      </div>
    </>
  );
}
