import { lazy, Suspense } from "react";

import { href } from "@/shell/route";
import { Page } from "@/ui/Page";
import { Loading } from "@/ui/States";
import { Tabs } from "@/ui/Tabs";

import { Cards } from "./Cards";
import { Claims } from "./Claims";
import { Tasks } from "./Tasks";

const TABS = [
  { path: "", label: "Agents", View: Cards },
  { path: "graph", label: "Graph", View: lazy(() => import("./graph/Graph")) },
  { path: "heat-map", label: "Heat map", View: lazy(() => import("./heat/HeatMap")) },
  { path: "tasks", label: "Tasks", View: Tasks },
  { path: "claims", label: "Claims", View: Claims },
] as const;

export default function TeamView({ tab }: { tab: string }) {
  const current = TABS.find(({ path }) => path === tab) ?? TABS[0];
  const tabs = TABS.map(({ path, label }) => ({
    label,
    href: href(`/team/${path}`),
    isCurrent: path === current.path,
  }));
  return (
    <Page title="Team" header={<Tabs label="Views of the team" tabs={tabs} />}>
      <Suspense fallback={<Loading />}>
        <current.View />
      </Suspense>
    </Page>
  );
}
