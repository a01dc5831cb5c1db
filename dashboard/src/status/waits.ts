import type { Wait } from "@/api/types";

/** What follows "A waits for B". */
export function awaitedThing({ kind, on }: Wait): string {
  switch (kind) {
    case "reply":
      return `to answer #${on}`;
    case "ack":
      return `to acknowledge #${on}`;
    case "claim":
      return "to release a claim";
    case "task":
      return `to finish task #${on}`;
  }
}

export const waitKey = ({ waiter, awaited, kind, on }: Wait) => `${waiter} ${awaited} ${kind} ${on}`;
