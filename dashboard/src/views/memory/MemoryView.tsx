import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Brain, X } from "lucide-react";

import { api, body } from "@/api/client";
import type { Mode } from "@/api/types";
import { useHorizon } from "@/live/useTeam";
import { useChoice, useParam } from "@/shell/route";
import { MemberSelect, SearchField, Select } from "@/ui/Fields";
import { useSettled } from "@/ui/hooks";
import { Column, Page, Toolbar } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty, ErrorNote, Loaded } from "@/ui/States";

import { UnitRow } from "./UnitRow";

const MODES = { keyword: "Only keywords", meaning: "Only meaning" } satisfies Partial<Record<Mode, string>>;
const MOST_LISTED = 100;
const MOST_FOUND = 25;

export default function MemoryView() {
  const [search, setSearch] = useParam("search");
  const [mode, setMode] = useChoice("mode", MODES);
  const [source, setSource] = useParam("source");
  const [tag, setTag] = useParam("tag");
  const query = useSettled(search).trim();
  const { until } = useHorizon();
  const recall = {
    query,
    mode,
    until,
    source: source || undefined,
    tags: tag ? [tag] : [],
    limit: query ? MOST_FOUND : MOST_LISTED,
  };
  const hits = useQuery({
    queryKey: ["memory", recall],
    queryFn: () => body(api.POST("/v1/memory/search", { body: recall })),
    placeholderData: keepPreviousData,
  });

  return (
    <Page title="Memory">
      <Toolbar>
        <SearchField label="Search what the team knows" value={search} onChange={setSearch} />
        <Select label="Search by" blank="Keywords and meaning" options={MODES} value={mode} onChange={setMode} />
        <MemberSelect label="Source" blank="From anyone" value={source} onChange={setSource} />
        {tag && (
          <button className="button" aria-label={`Stop filtering by ${tag}`} onClick={() => setTag("")}>
            {tag} <X />
          </button>
        )}
      </Toolbar>
      <Loaded query={hits}>
        {(units) =>
          units.length ? (
            <Column label="Memory units">
              <ErrorNote error={hits.error} />
              <Rows items={units} keyOf={({ id }) => id}>
                {(unit) => <UnitRow unit={unit} onTag={setTag} />}
              </Rows>
            </Column>
          ) : (
            <Empty icon={Brain} title={query || source || tag ? "Nothing matches" : "Nothing is remembered yet"}>
              Memory holds the team's findings, milestones, accepted results and whatever an agent chose to remember.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
