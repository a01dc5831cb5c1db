import type { TaskCard, TaskStep } from "@/api/types";
import { Quote } from "@/text/Quote";
import { CommandButton } from "@/ui/CommandButton";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";

const ASSENTS: { step: TaskStep; label: string; done: string }[] = [
  { step: "approve", label: "Approve", done: "Approved" },
  { step: "accept", label: "Accept", done: "Accepted" },
];

const REFUSALS: { step: TaskStep; label: string; done: string; effect: string }[] = [
  { step: "deny", label: "Deny", done: "Denied", effect: "It is cancelled, and the asker is told why." },
  { step: "reject", label: "Reject", done: "Rejected", effect: "It goes back to its worker, with your reason." },
  { step: "cancel", label: "Cancel task", done: "Cancelled", effect: "All that comes after it is cancelled too." },
];

export function TaskActions({ card: { task, steps }, withCancel }: { card: TaskCard; withCancel?: boolean }) {
  const isOffered = ({ step }: { step: TaskStep }) => steps.includes(step) && (withCancel || step !== "cancel");
  return (
    <>
      {REFUSALS.filter(isOffered).map(({ step, label, done, effect }) => (
        <DialogButton key={step} label={label} title={`${label} #${task.id}`}>
          <Quote text={task.goal} />
          <p className="muted">{effect}</p>
          <CommandForm
            label="Reason"
            submit={label}
            done={`${done} task #${task.id}`}
            toAction={(note) => ({ change_task: { task: task.id, step, note } })}
            onDone={closeDialog}
          />
        </DialogButton>
      ))}
      {ASSENTS.filter(isOffered).map(({ step, label, done }) => (
        <CommandButton
          key={step}
          action={{ change_task: { task: task.id, step } }}
          done={`${done} task #${task.id}`}
          isPrimary
        >
          {label}
        </CommandButton>
      ))}
    </>
  );
}
