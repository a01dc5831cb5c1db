import "./audit.css";

import { useMutation } from "@tanstack/react-query";
import { Download, History, ScrollText } from "lucide-react";

import { api } from "@/api/client";
import { download } from "@/api/download";
import type { Happening, Kind, TrailQuery } from "@/api/types";
import { useHorizon, useTeam } from "@/live/useTeam";
import { useChoice, useParam } from "@/shell/route";
import { TrailList } from "@/trail/TrailList";
import { DialogButton } from "@/ui/DialogButton";
import { MemberSelect, SearchField, Select } from "@/ui/Fields";
import { useSettled } from "@/ui/hooks";
import { Page, Toolbar } from "@/ui/Page";
import { Empty } from "@/ui/States";
import { toastError } from "@/ui/toast";

import { AuditLine } from "./AuditLine";
import { MomentPicker } from "./MomentPicker";

const EVENTS: Record<Happening, string> = {
  message: "Messages",
  receipt: "Receipts",
  refused: "Refusals",
  retry: "Retries",
  admin: "Admin",
  presence: "Presence",
  notice: "Notices",
  alert: "Alerts",
  claim: "Claims",
  task: "Tasks",
  wait: "Waits",
  pause: "Pauses",
};

const KINDS: Record<Kind, string> = {
  upstream: "Upstream",
  downstream: "Downstream",
  lateral: "Lateral",
  peer: "Peer",
  alert: "Alert",
  channel: "Channel",
};

export default function AuditView() {
  const seq = useTeam((team) => team.seq);
  const [search, setSearch] = useParam("search");
  const [agent, setAgent] = useParam("agent");
  const [event, setEvent] = useChoice("event", EVENTS);
  const [kind, setKind] = useChoice("kind", KINDS);
  const query = { search: useSettled(search).trim() || undefined, agent: agent || undefined, event, kind };

  const header = (
    <>
      <DialogButton className="button push" icon={History} label="Go back in time" title="See the team as it was">
        <MomentPicker />
      </DialogButton>
      <ExportButton query={query} />
    </>
  );
  return (
    <Page title="Audit" header={header}>
      <Toolbar>
        <SearchField label="Search the trail" value={search} onChange={setSearch} />
        <MemberSelect label="Member" blank="Anyone" value={agent} onChange={setAgent} />
        <Select label="Event" blank="Any event" options={EVENTS} value={event} onChange={setEvent} />
        <Select label="Kind" blank="Any kind" options={KINDS} value={kind} onChange={setKind} />
      </Toolbar>
      <TrailList
        label="Audit trail"
        noun="entries"
        query={query}
        version={seq}
        usualHeight={37}
        empty={<Empty icon={ScrollText} title="Nothing matches" />}
      >
        {(line) => <AuditLine {...line} />}
      </TrailList>
    </Page>
  );
}

function ExportButton({ query }: { query: TrailQuery }) {
  const team = useTeam((team) => team.team);
  const { through } = useHorizon();
  const save = useMutation({
    mutationFn: () =>
      download(
        api.GET("/v1/trail/export", { params: { query: { ...query, through } }, parseAs: "blob" }),
        `${team}-audit.jsonl`,
      ),
    onError: toastError,
  });
  return (
    <button
      className="button"
      title="All matching lines, as JSON Lines"
      disabled={save.isPending}
      onClick={() => save.mutate()}
    >
      <Download /> {save.isPending ? "Exporting…" : "Export"}
    </button>
  );
}
