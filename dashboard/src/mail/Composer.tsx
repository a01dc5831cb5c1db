import "./composer.css";

import { useId, useState } from "react";

import type { Expects, Kind, Seat, Verb } from "@/api/types";
import { CommandForm } from "@/ui/CommandForm";

import { ExpectsSelect } from "./ExpectsSelect";
import { KIND_TONES } from "./kinds";

const VOICES: { verb: Verb; kind: Kind; label: string; meaning: string }[] = [
  { verb: "direct", kind: "upstream", label: "As supervisor", meaning: "What to do: goals, tasks, priorities" },
  { verb: "pair", kind: "lateral", label: "As collaborator", meaning: "How to do it; overrides the rest" },
  { verb: "report", kind: "downstream", label: "As a report", meaning: "Progress and questions, never an order" },
  { verb: "tell", kind: "peer", label: "As peer", meaning: "Questions and information, never a task" },
];

/** Where there is a choice of authority, it is made anew for each message. */
export function Composer({ to: { name, verbs }, onSent }: { to: Seat; onSent?: () => void }) {
  const group = useId();
  const [choice, setChoice] = useState<Verb>();
  const [expects, setExpects] = useState<Expects>("nothing");
  const voices = VOICES.filter(({ verb }) => verbs.includes(verb));
  const chosen = voices.find(({ verb }) => verb === choice || voices.length === 1)?.verb;

  function onDone() {
    setChoice(undefined);
    setExpects("nothing");
    onSent?.();
  }

  return (
    <CommandForm
      label={`Message ${name}`}
      submit={chosen ? "Send" : "Choose a role"}
      done={`Sent to ${name}`}
      toAction={(text) => (text && chosen ? { send: { verb: chosen, to: [name], text, expects } } : undefined)}
      onDone={onDone}
      options={<ExpectsSelect value={expects} onChange={setExpects} />}
    >
      <fieldset className="voices" aria-label="Speak">
        {voices.map(({ verb, kind, label, meaning }) => (
          <label key={verb} data-tone={KIND_TONES[kind]}>
            <input type="radio" name={group} checked={verb === chosen} onChange={() => setChoice(verb)} />
            <span>
              <strong>{label}</strong> <span className="muted small">{meaning}</span>
            </span>
          </label>
        ))}
      </fieldset>
    </CommandForm>
  );
}
