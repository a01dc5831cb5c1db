import { ListChecks } from "lucide-react";
import { useState } from "react";

import type { Task } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { WhyButton } from "@/trail/Why";
import { Badge } from "@/ui/Badge";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";
import { Facts } from "@/ui/Facts";
import { percent } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Empty } from "@/ui/States";

import { TASK_STATES } from "./states";
import { TaskActions } from "./TaskActions";
import { AssignmentFields } from "./TaskForms";
import { TaskWords } from "./TaskWords";

function Reassignment({ task }: { task: Task }) {
  const [before] = useState({ assignee: task.assignee ?? "", priority: task.priority });
  const [after, setAfter] = useState(before);
  const assignee = after.assignee === before.assignee ? undefined : after.assignee;
  return (
    <CommandForm
      submit="Save"
      done={`Changed task #${task.id}`}
      toAction={() => ({ change_task: { task: task.id, step: "set", assignee, priority: after.priority } })}
      onDone={closeDialog}
    >
      <AssignmentFields value={after} onChange={setAfter} />
    </CommandForm>
  );
}

export function TaskDetails({ id }: { id: number }) {
  const card = useTeam(({ tasks }) => tasks.get(String(id)));
  if (!card) return <Empty icon={ListChecks} title="This task is no longer listed" />;
  const { task, steps } = card;
  const { label, tone } = TASK_STATES[task.state];

  return (
    <>
      <TaskWords task={task} />
      <Facts
        facts={{
          State: <Badge tone={tone}>{label}</Badge>,
          Supervisor: <MemberLink name={task.supervisor} />,
          Assignee: task.assignee && <MemberLink name={task.assignee} />,
          Capability: task.capability,
          Priority: task.priority,
          After: task.after.map((other) => `#${other}`).join(", "),
          "Approved by": task.approved_by,
          "Given back by": task.dropped_by.join(", "),
          Confidence: typeof task.confidence === "number" && percent(task.confidence),
          "From memory": task.reused && `unit ${task.reused}`,
        }}
      />
      <div className="row wrap">
        <WhyButton id={id} />
        <span className="push" />
        {steps.includes("set") && (
          <DialogButton label="Reassign" title={`Reassign #${id}`}>
            <Reassignment task={task} />
          </DialogButton>
        )}
        <TaskActions card={card} withCancel />
      </div>
    </>
  );
}
