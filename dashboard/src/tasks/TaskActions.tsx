import type { Task, TaskCard, TaskStep } from "@/api/types";
import { Quote } from "@/text/Quote";
import { CommandButton } from "@/ui/CommandButton";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";

import { useWholeTask } from "./useWholeTask";

const ASSENTS: { step: TaskStep; label: string; done: string }[] = [
  { step: "approve", label: "Approve", done: "Approved" },
  { step: "accept", label: "Accept", done: "Accepted" },
];

const REFUSALS: { step: TaskStep; label: string; done: string; effect: string }[] = [
  { step: "deny", label: "Deny", done: "Denied", effect: "It is cancelled, and the asker is told why." },
  { step: "reject", label: "Reject", done: "Rejected", effect: "It goes back to its worker, with your reason." },
  { step: "cancel", label: "Cancel task", done: "Cancelled", effect: "All that comes after it is cancelled too." },
];

interface Props {
  card: TaskCard;
  withCancel?: boolean;
  besideExcerpt?: boolean;
}

export function TaskActions({ card: { task, steps }, withCancel, besideExcerpt }: Props) {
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
      {ASSENTS.filter(isOffered).map((assent) => (
        <Assent key={assent.step} task={task} besideExcerpt={besideExcerpt} {...assent} />
      ))}
    </>
  );
}

/** Nobody agrees to words that are not on the screen. */
function Assent({
  task,
  step,
  label,
  done,
  besideExcerpt,
}: { task: Task; besideExcerpt?: boolean } & (typeof ASSENTS)[number]) {
  const { whole, isLoaded } = useWholeTask(task);
  const hasMore = whole.goal !== task.goal || whole.input != null;
  if (!isLoaded || (besideExcerpt && hasMore)) return null;
  return (
    <CommandButton action={{ change_task: { task: task.id, step } }} done={`${done} task #${task.id}`} isPrimary>
      {label}
    </CommandButton>
  );
}
