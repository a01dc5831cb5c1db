import { Compass } from "lucide-react";
import { lazy, Suspense } from "react";

import { ErrorBoundary } from "@/ui/ErrorBoundary";
import { Empty, Loading } from "@/ui/States";
import { NeedsView } from "@/views/needs/NeedsView";

import { usePath } from "./route";

const AgentView = lazy(() => import("@/views/agent/AgentView"));
const AlertsView = lazy(() => import("@/views/alerts/AlertsView"));
const AuditView = lazy(() => import("@/views/audit/AuditView"));
const ChannelsView = lazy(() => import("@/views/channels/ChannelsView"));
const HealthView = lazy(() => import("@/views/health/HealthView"));
const MemoryView = lazy(() => import("@/views/memory/MemoryView"));
const TeamView = lazy(() => import("@/views/team/TeamView"));

function viewAt(path: string) {
  const [, section = "", item = ""] = path.split("/");
  switch (section) {
    case "":
      return <NeedsView />;
    case "team":
      return <TeamView tab={item} />;
    case "agents":
      return <AgentView key={item} name={item} />;
    case "channels":
      return <ChannelsView name={item} />;
    case "alerts":
      return <AlertsView />;
    case "memory":
      return <MemoryView />;
    case "audit":
      return <AuditView />;
    case "health":
      return <HealthView />;
    default:
      return <Empty icon={Compass} title="There is no such page" />;
  }
}

const broken = (
  <Empty icon={Compass} title="This view failed to load">
    <button className="button" onClick={() => location.reload()}>
      Reload
    </button>
  </Empty>
);

export function CurrentView() {
  const path = usePath();
  return (
    <ErrorBoundary resetKey={path} fallback={broken}>
      <Suspense fallback={<Loading />}>{viewAt(path)}</Suspense>
    </ErrorBoundary>
  );
}
