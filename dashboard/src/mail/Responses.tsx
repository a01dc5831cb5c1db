import type { Message, Progress } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { Quote } from "@/text/Quote";
import { CommandButton } from "@/ui/CommandButton";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";

export function ReplyForm({ id, to, onDone }: { id: number; to: string; onDone?: () => void }) {
  return (
    <CommandForm
      label={`Reply to ${to}`}
      submit="Reply"
      done={`Replied to ${to}`}
      toAction={(text) => (text ? { send: { verb: "reply", reply_to: id, text } } : undefined)}
      onDone={onDone}
    />
  );
}

export function AcknowledgeButton({ id, isPrimary }: { id: number; isPrimary?: boolean }) {
  return (
    <CommandButton action={{ acknowledge: { id } }} done="Acknowledged" isPrimary={isPrimary}>
      Acknowledge
    </CommandButton>
  );
}

/** What I can do about a message that was sent to me. */
export function Responses({ message, receipts }: { message: Message; receipts: Progress[] }) {
  const me = useTeam((team) => team.me);
  const isReadOnly = useTeam((team) => team.read_only);
  const { id, from, to, kind, text, expects } = message;
  if (isReadOnly || !to.includes(me)) return null;
  const owesAck = expects === "ack" && receipts.some(({ member, missing }) => member === me && missing);

  return (
    <>
      {owesAck && <AcknowledgeButton id={id} />}
      {kind !== "alert" && (
        <DialogButton className="text-button" label="Reply" title={`Reply to ${from}`}>
          <Quote text={text} />
          <ReplyForm id={id} to={from} onDone={closeDialog} />
        </DialogButton>
      )}
    </>
  );
}
