import { useState, type SyntheticEvent } from "react";

import { useTeam } from "@/live/useTeam";
import { href } from "@/shell/route";
import { MINUTE } from "@/ui/format";

function asLocalInput(at: number): string {
  const local = at - new Date(at).getTimezoneOffset() * MINUTE;
  return new Date(local).toISOString().slice(0, "0000-00-00T00:00:00".length);
}

export function MomentPicker() {
  const [typed, setTyped] = useState(asLocalInput(useTeam((team) => team.at) - MINUTE));

  function go(event: SyntheticEvent) {
    event.preventDefault();
    location.assign(href("/team", { at: new Date(typed).getTime(), id: undefined }));
  }

  return (
    <form className="stack" onSubmit={go}>
      <p className="muted">The views then show that moment, until you go back to now.</p>
      <div className="row">
        <input
          className="input grow"
          type="datetime-local"
          aria-label="Date and time"
          step={1}
          required
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <button className="button primary">Go</button>
      </div>
    </form>
  );
}
