import type { TaskState } from "@/api/types";
import type { Tone } from "@/ui/Badge";

/** In the order in which they are listed. */
export const TASK_STATES: Record<TaskState, { label: string; tone: Tone }> = {
  gated: { label: "Needs approval", tone: "amber" },
  done: { label: "To accept", tone: "indigo" },
  taken: { label: "In progress", tone: "blue" },
  assigned: { label: "Assigned", tone: "teal" },
  ready: { label: "Ready", tone: "teal" },
  waiting: { label: "Waiting for others", tone: "grey" },
  accepted: { label: "Accepted", tone: "green" },
  cancelled: { label: "Cancelled", tone: "grey" },
};
