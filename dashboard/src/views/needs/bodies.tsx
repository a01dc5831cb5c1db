import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

import type { Need } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { Composer } from "@/mail/Composer";
import { AuthorityBadge } from "@/mail/AuthorityBadge";
import { LongBodyButton } from "@/mail/LongBody";
import { AcknowledgeButton, ReplyForm } from "@/mail/Responses";
import { href } from "@/shell/route";
import { PauseButton } from "@/status/PauseButton";
import { awaitedThing, waitKey } from "@/status/waits";
import { TaskActions } from "@/tasks/TaskActions";
import { TaskWords } from "@/tasks/TaskWords";
import { Json } from "@/text/Json";
import { Quote } from "@/text/Quote";
import { fetchTrail } from "@/trail/useTrail";
import { Badge } from "@/ui/Badge";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";
import { MemberLink } from "@/ui/MemberLink";
import { ErrorNote } from "@/ui/States";
import { AlertActions } from "@/views/alerts/AlertActions";

interface Props {
  need: Need;
}

function Body({ actions, children }: { actions: ReactNode; children: ReactNode }) {
  return (
    <div className="with-actions">
      <div className="stack tight">{children}</div>
      <div className="actions row wrap">{actions}</div>
    </div>
  );
}

function StepIn({ name }: { name: string }) {
  const seat = useTeam(({ members }) => members.get(name));
  if (!seat?.verbs.length) return null;
  return (
    <DialogButton className="button primary" label="Step in" title={`Message ${name}`}>
      <Composer to={seat} onSent={closeDialog} />
    </DialogButton>
  );
}

export function DeadlockNeed({ need }: Props) {
  const deadlock = useTeam(({ deadlocks }) => deadlocks.get(String(need.id)));
  const actions = (
    <>
      <a className="button" href={href("/team/graph", { show: "waits" })}>
        Show in graph
      </a>
      <StepIn name={need.member} />
    </>
  );
  return (
    <Body actions={actions}>
      {deadlock?.waits.map((wait) => (
        <p key={waitKey(wait)} className="muted">
          <MemberLink name={wait.waiter} /> waits for <MemberLink name={wait.awaited} /> {awaitedThing(wait)}{" "}
          {deadlock.freed && waitKey(deadlock.freed) === waitKey(wait) && <Badge>told to go on</Badge>}
        </p>
      )) ?? <Quote text={need.text} />}
    </Body>
  );
}

export function AlertNeed({ need }: Props) {
  const card = useTeam(({ alerts }) => alerts.get(String(need.id)));
  return (
    <Body actions={card && <AlertActions card={card} />}>
      <Quote text={card?.alert.text ?? need.text} />
    </Body>
  );
}

export function TaskNeed({ need }: Props) {
  const card = useTeam(({ tasks }) => tasks.get(String(need.id)));
  return (
    <Body actions={card && <TaskActions card={card} />}>
      {card ? <TaskWords task={card.task} /> : <Quote text={need.text} />}
    </Body>
  );
}

export function MessageNeed({ need }: Props) {
  const id = need.id ?? 0;
  const mayAct = useTeam((team) => !team.read_only);
  const { data: message, error } = useQuery({
    queryKey: ["message", id],
    queryFn: () => fetchTrail({ id, event: "message" }),
    select: ({ lines }) => lines[0]?.line.message,
    staleTime: Infinity,
  });

  return (
    <Body actions={mayAct && need.kind === "acknowledgement" && <AcknowledgeButton id={id} isPrimary />}>
      <div className="row need-frame">
        {message && <AuthorityBadge message={message} />}
        {message?.reference && <LongBodyButton id={id} reference={message.reference} />}
      </div>
      <Quote text={message?.text ?? need.text} />
      <Json label="Payload" value={message?.payload} />
      <ErrorNote error={error}>This is only its start.</ErrorNote>
      {mayAct && need.kind === "question" && <ReplyForm id={id} to={need.member} />}
    </Body>
  );
}

export function AgentTrouble({ need }: Props) {
  const actions = (
    <>
      <PauseButton name={need.member} />
      <StepIn name={need.member} />
    </>
  );
  return (
    <Body actions={actions}>
      <Quote text={need.text} />
    </Body>
  );
}
