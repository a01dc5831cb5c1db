import { useState } from "react";

import { useTeam } from "@/live/useTeam";
import { CommandButton } from "@/ui/CommandButton";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { Select } from "@/ui/Fields";
import { Section } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Time } from "@/ui/Time";

const LENGTHS_IN_SECONDS = { 900: "For 15 minutes", 3600: "For an hour", 14400: "For 4 hours", 86400: "For a day" };

export function SilenceForm() {
  const [seconds, setSeconds] = useState("3600");
  return (
    <CommandForm
      label="Alert key, in which * stands for any text"
      submit="Silence"
      done="Silenced"
      toAction={(keys) => (keys ? { silence: { keys, seconds: Number(seconds) } } : undefined)}
      onDone={closeDialog}
      options={<Select label="How long" options={LENGTHS_IN_SECONDS} value={seconds} onChange={setSeconds} />}
    >
      <p className="muted">Keeps them from you and those in your charge. What is still open at its end is sent then.</p>
    </CommandForm>
  );
}

export function Silences() {
  const silences = useTeam((team) => team.silences);
  const isReadOnly = useTeam((team) => team.read_only);
  if (!silences.length) return null;
  return (
    <Section title="Your silences" count={silences.length}>
      <Rows items={silences} keyOf={({ keys }) => keys}>
        {({ keys, until }) => (
          <div className="row">
            <code className="grow truncate">{keys}</code>
            <span className="muted small">
              ends <Time at={until} />
            </span>
            {!isReadOnly && (
              <CommandButton action={{ silence: { keys, seconds: 0 } }} done="Ended the silence">
                End now
              </CommandButton>
            )}
          </div>
        )}
      </Rows>
    </Section>
  );
}
