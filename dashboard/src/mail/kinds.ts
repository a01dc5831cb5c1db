import type { Kind, Message, Severity } from "@/api/types";
import type { Tone } from "@/ui/Badge";

export const KIND_TONES: Record<Kind, Tone> = {
  upstream: "indigo",
  downstream: "blue",
  lateral: "pink",
  peer: "teal",
  alert: "amber",
  channel: "grey",
};

export const SEVERITY_TONES: Record<Severity, Tone> = { info: "blue", warning: "amber", critical: "red" };

/** With what standing its sender speaks. */
export function authority({ kind, channel, severity }: Message, isFromHuman: boolean): string {
  switch (kind) {
    case "upstream":
      return "as supervisor";
    case "downstream":
      return "report";
    case "lateral":
      return isFromHuman ? "as collaborator" : "consult";
    case "peer":
      return "as peer";
    case "alert":
      return severity ?? "alert";
    case "channel":
      return `#${channel ?? ""}`;
  }
}

export const messageTone = ({ kind, severity }: Message) => (severity ? SEVERITY_TONES[severity] : KIND_TONES[kind]);
