import {
  Circle,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CircleUser,
  CircleX,
  PackageCheck,
  ShieldQuestion,
  type LucideIcon,
} from "lucide-react";

import type { TaskState } from "@/api/types";
import type { Tone } from "@/ui/Badge";

/** In the order in which they are listed. */
export const TASK_STATES: Record<TaskState, { label: string; tone: Tone; Icon: LucideIcon }> = {
  gated: { label: "Needs approval", tone: "amber", Icon: ShieldQuestion },
  done: { label: "To accept", tone: "indigo", Icon: PackageCheck },
  taken: { label: "In progress", tone: "blue", Icon: CircleDot },
  assigned: { label: "Assigned", tone: "teal", Icon: CircleUser },
  ready: { label: "Ready", tone: "teal", Icon: Circle },
  waiting: { label: "Waiting for others", tone: "grey", Icon: CircleDashed },
  accepted: { label: "Accepted", tone: "green", Icon: CircleCheck },
  cancelled: { label: "Cancelled", tone: "grey", Icon: CircleX },
};
