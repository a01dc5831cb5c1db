import type { Traffic, Wait } from "@/api/types";
import type { Team } from "@/live/team";
import { KIND_TONES } from "@/mail/kinds";
import { awaitedThing, waitKey } from "@/status/waits";
import type { Tone } from "@/ui/Badge";
import { plural } from "@/ui/format";

/** An arrow from one member to another. */
export interface Tie {
  id: string;
  from: string;
  to: string;
  nature: "talk" | "wait" | "deadlock";
  tone: Tone;
  thickness: number;
  description: string;
}

export function talkTies(traffic: Traffic[]): Tie[] {
  return traffic
    .filter(({ from, to, kind }) => from !== to && kind !== "channel" && kind !== "alert")
    .sort((a, b) => b.messages - a.messages)
    .map(({ from, to, kind, messages }) => ({
      id: `${from} ${to} ${kind}`,
      from,
      to,
      nature: "talk",
      tone: KIND_TONES[kind],
      thickness: Math.min(1 + Math.log10(messages), 3),
      description: `${from} sent ${to} ${plural(messages, `${kind} message`)}`,
    }));
}

export function waitTies(waits: Wait[], deadlocks: Team["deadlocks"]): Tie[] {
  const byKey = (list: Wait[]) => new Map(list.map((wait) => [waitKey(wait), wait]));
  const cyclic = byKey([...deadlocks.values()].flatMap((deadlock) => deadlock.waits));
  return [...byKey([...waits, ...cyclic.values()])].map(([id, wait]) => {
    const words = `${wait.waiter} waits for ${wait.awaited} ${awaitedThing(wait)}`;
    const ends = { id, from: wait.waiter, to: wait.awaited };
    return cyclic.has(id)
      ? { ...ends, nature: "deadlock", tone: "red", thickness: 3, description: `Deadlock: ${words}` }
      : { ...ends, nature: "wait", tone: "amber", thickness: 2, description: words };
  });
}
