import { Pause, Play } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { CommandButton } from "@/ui/CommandButton";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";

export function PauseButton({ name }: { name: string }) {
  const mayPause = useTeam(({ members }) => members.get(name)?.may_pause);
  const pausedBy = useTeam(({ board }) => board.get(name)?.paused_by);
  if (!mayPause) return null;

  if (pausedBy) {
    return (
      <CommandButton action={{ pause: { paused: false, agents: [name] } }} done={`Resumed ${name}`} isPrimary>
        <Play /> Resume
      </CommandButton>
    );
  }
  return (
    <DialogButton label="Pause" icon={Pause} title={`Pause ${name}`}>
      <p className="muted">Its tool calls are refused, with your reason, until you resume it.</p>
      <CommandForm
        label="Reason (optional)"
        submit="Pause"
        done={`Paused ${name}`}
        toAction={(reason) => ({ pause: { paused: true, agents: [name], reason } })}
        onDone={closeDialog}
      />
    </DialogButton>
  );
}
