import { memo } from "react";

import type { TrailLine } from "@/api/types";
import { MessageCard } from "@/mail/MessageCard";
import { Quote } from "@/text/Quote";
import { LineBadge, MomentLink, Parties } from "@/trail/LineParts";
import { WhyButton } from "@/trail/Why";
import { DialogButton } from "@/ui/DialogButton";
import { dateAndTime, shortDateAndTime } from "@/ui/format";

const EXCERPT_CHARS = 240;

export const AuditLine = memo(function AuditLine({ line, receipts }: TrailLine) {
  const { id, at, text, message } = line;
  return (
    <article className="audit-line" aria-label={`Entry ${id}`}>
      <span className="time entry">#{id}</span>
      <span className="time when">{shortDateAndTime(at)}</span>
      <LineBadge line={line} />
      <Parties line={line} />
      <DialogButton
        className={message ? "words truncate" : "words truncate muted"}
        label={text.slice(0, EXCERPT_CHARS) || "No text"}
        title={`Entry #${id}, ${dateAndTime(at)}`}
      >
        {message ? <MessageCard message={message} receipts={receipts} /> : <Quote text={text} />}
      </DialogButton>
      <span className="tools row">
        <WhyButton id={id} />
        <MomentLink id={id} />
      </span>
    </article>
  );
});
