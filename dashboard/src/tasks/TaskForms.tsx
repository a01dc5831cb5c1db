import { useState } from "react";

import type { Seat } from "@/api/types";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { MemberSelect } from "@/ui/Fields";

interface Assignment {
  assignee: string;
  priority: number;
}

export const isBelowMe = ({ verbs }: Seat) => verbs.includes("direct");

export function AssignmentFields({ value, onChange }: { value: Assignment; onChange: (value: Assignment) => void }) {
  return (
    <div className="row wrap">
      <MemberSelect
        label="Assignee"
        blank="Whoever takes it"
        only={isBelowMe}
        value={value.assignee}
        onChange={(assignee) => onChange({ ...value, assignee })}
      />
      <label className="row muted">
        Priority
        <input
          className="input"
          type="number"
          min={-999}
          max={999}
          defaultValue={value.priority}
          onChange={(event) => onChange({ ...value, priority: Number(event.target.value) })}
        />
      </label>
    </div>
  );
}

export function NewTaskForm() {
  const [assignment, setAssignment] = useState({ assignee: "", priority: 0 });
  const { assignee, priority } = assignment;
  return (
    <CommandForm
      label="What is to be done"
      submit="Add task"
      done="Added the task"
      toAction={(goal) => (goal ? { add_task: { goal, assignee: assignee || undefined, priority } } : undefined)}
      onDone={closeDialog}
    >
      <AssignmentFields value={assignment} onChange={setAssignment} />
    </CommandForm>
  );
}
