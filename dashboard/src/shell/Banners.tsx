import { History, WifiOff } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { dateAndTime } from "@/ui/format";

import { hrefWith } from "./route";

export function LostBanner() {
  return (
    <div className="banner" data-tone="red" role="alert">
      <WifiOff />
      <p>
        <strong>Connection lost.</strong> Reconnecting; what you see may be out of date.
      </p>
    </div>
  );
}

export function PastBanner({ isLoaded }: { isLoaded: boolean }) {
  const moment = useTeam(({ at, seq }) => `This is the team on ${dateAndTime(at)}, after entry ${seq}.`);
  return (
    <div className="banner" data-tone="amber" role="status">
      <History />
      <p className="grow">
        <strong>You are looking at the past.</strong> {isLoaded && moment}
      </p>
      <button className="button" onClick={() => location.assign(hrefWith({ id: undefined, at: undefined }))}>
        Back to now
      </button>
    </div>
  );
}
