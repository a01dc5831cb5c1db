import { useMutation } from "@tanstack/react-query";
import { ThumbsDown, ThumbsUp } from "lucide-react";

import { api, body } from "@/api/client";
import { queryClient } from "@/api/queries";
import type { Hit } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { Quote } from "@/text/Quote";
import { Badge } from "@/ui/Badge";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";
import { percent } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { ErrorNote } from "@/ui/States";
import { Time } from "@/ui/Time";
import { toast, toastError } from "@/ui/toast";

import { Provenance } from "./Provenance";

const searchAgain = () => queryClient.invalidateQueries({ queryKey: ["memory"] });

export function UnitRow({ unit, onTag }: { unit: Hit; onTag: (tag: string) => void }) {
  const { id, source, question, text, tags, score, trust, provenance, visible_to } = unit;
  const isReadOnly = useTeam((team) => team.read_only);
  // Anyone may forget what a member left behind.
  const isInMyCharge = useTeam(({ members }) => members.get(source)?.in_my_charge ?? true);

  return (
    <article className="stack snug" aria-label={`Unit ${id}`}>
      <header className="row">
        <MemberLink name={source} />
        <Badge tone={provenance.origin === "written" ? "indigo" : "teal"}>{provenance.origin}</Badge>
        {visible_to && <Badge tone="amber">restricted</Badge>}
        <span className="push" />
        <Time at={unit.at} />
      </header>
      {question && <p className="muted two-lines">Answers “{question}”</p>}
      <Quote text={text} />
      <footer className="row wrap muted small">
        {tags
          .filter((tag) => tag !== provenance.origin)
          .map((tag) => (
            <button key={tag} className="badge" title="Only units with this tag" onClick={() => onTag(tag)}>
              {tag}
            </button>
          ))}
        <span>
          {score > 0 && `score ${score.toFixed(2)} · `}trust {percent(trust)}
        </span>
        <span className="row push">
          {!isReadOnly && <Feedback id={id} />}
          <DialogButton className="text-button" label="Provenance" title={`Unit ${id}`}>
            <Provenance id={id} />
          </DialogButton>
          {!isReadOnly && isInMyCharge && (
            <DialogButton className="text-button" label="Forget" title={`Forget unit ${id}?`}>
              <Forgetting unit={unit} />
            </DialogButton>
          )}
        </span>
      </footer>
    </article>
  );
}

function Feedback({ id }: { id: number }) {
  const { mutate: vote } = useMutation({
    mutationFn: (helpful: boolean) =>
      api.POST("/v1/memory/{id}/feedback", { params: { path: { id } }, body: { helpful } }),
    onSuccess: searchAgain,
    onError: toastError,
  });
  return (
    <span>
      <button className="icon-button" aria-label="Helpful" title="Helpful" onClick={() => vote(true)}>
        <ThumbsUp />
      </button>
      <button className="icon-button" aria-label="Wrong" title="Wrong" onClick={() => vote(false)}>
        <ThumbsDown />
      </button>
    </span>
  );
}

function Forgetting({ unit: { id, text } }: { unit: Hit }) {
  const forget = useMutation({
    mutationFn: () => body(api.POST("/v1/memory/{id}/forget", { params: { path: { id } } })),
    onSuccess({ notice }) {
      closeDialog();
      toast(`Forgot unit ${id}`, notice);
      return searchAgain();
    },
  });
  return (
    <>
      <Quote text={text} />
      <p className="muted">It is erased for the whole team. This cannot be undone.</p>
      <ErrorNote error={forget.error} />
      <button className="button primary push" disabled={forget.isPending} onClick={() => forget.mutate()}>
        Forget
      </button>
    </>
  );
}
