import { useLiveTeam } from "@/live/useLiveTeam";
import { usePastTeam } from "@/live/usePastTeam";
import { TeamContext } from "@/live/useTeam";
import { DialogHost } from "@/ui/Dialog";
import { Loaded, Loading } from "@/ui/States";
import { Toasts } from "@/ui/Toasts";

import { LostBanner, PastBanner } from "./Banners";
import { CurrentView } from "./CurrentView";
import { useMoment } from "./route";
import { Sidebar } from "./Sidebar";

export function Shell({ pageKey }: { pageKey: string }) {
  const live = useLiveTeam(pageKey);
  const moment = useMoment();
  const past = usePastTeam(moment);

  if (!live.store) {
    return <Loading>{live.isLost ? "The gateway cannot be reached. Trying again…" : "Connecting…"}</Loading>;
  }
  return (
    <TeamContext value={past.data ?? live.store}>
      <div className="shell">
        <Sidebar isLost={live.isLost} />
        <main data-past={moment && ""}>
          {moment && <PastBanner isLoaded={past.isSuccess} />}
          {live.isLost && <LostBanner />}
          {moment ? (
            <Loaded query={past}>{() => <CurrentView key={JSON.stringify(moment)} />}</Loaded>
          ) : (
            <CurrentView />
          )}
        </main>
      </div>
      <DialogHost />
      <Toasts />
    </TeamContext>
  );
}
