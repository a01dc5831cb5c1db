import { useState } from "react";

import type { Action, Expects, Payload, Room } from "@/api/types";
import { ExpectsSelect } from "@/mail/ExpectsSelect";
import { CommandForm } from "@/ui/CommandForm";
import { namesAsOptions, Select } from "@/ui/Fields";

function parsed(json: string): Payload | undefined {
  try {
    return JSON.parse(json) as Payload;
  } catch {
    return undefined;
  }
}

export function PostForm({ room: { name, events, rules } }: { room: Room }) {
  const [eventType, setEventType] = useState(events?.[0]);
  const [expects, setExpects] = useState<Expects>("nothing");
  const [json, setJson] = useState("");
  const schema = rules.find((rule) => rule.event_type === eventType)?.schema;

  function toAction(text: string): Action | undefined {
    const payload = schema ? parsed(json) : undefined;
    if (!text || (schema && payload === undefined)) return undefined;
    return { send: { verb: "post", channel: name, event_type: eventType, text, expects, payload } };
  }

  const options = (
    <>
      {events && (
        <Select label="Event type" options={namesAsOptions(events)} value={eventType} onChange={setEventType} />
      )}
      <ExpectsSelect value={expects} onChange={setExpects} />
    </>
  );
  return (
    <CommandForm
      label={`Post to #${name}, as a peer`}
      submit="Post"
      done={`Posted to #${name}`}
      toAction={toAction}
      onDone={() => setJson("")}
      options={options}
    >
      {!!schema && (
        <input
          className="input"
          aria-label="Payload"
          placeholder={`Payload, as JSON that fits ${JSON.stringify(schema)}`}
          value={json}
          onChange={(event) => setJson(event.target.value)}
        />
      )}
    </CommandForm>
  );
}
