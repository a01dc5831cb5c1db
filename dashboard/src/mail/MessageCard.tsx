import "./mail.css";

import { ArrowRight } from "lucide-react";
import { memo } from "react";

import type { Message, Progress } from "@/api/types";
import { Json } from "@/text/Json";
import { Quote } from "@/text/Quote";
import { WhyButton } from "@/trail/Why";
import { some } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Time } from "@/ui/Time";

import { AuthorityBadge } from "./AuthorityBadge";
import { messageTone } from "./kinds";
import { LongBodyButton } from "./LongBody";
import { Receipts } from "./Receipts";
import { Responses } from "./Responses";

interface Props {
  message: Message;
  receipts?: Progress[];
  /** Sets apart what the member whose page this is has sent. */
  isOutgoing?: boolean;
}

export const MessageCard = memo(function MessageCard({ message, receipts = [], isOutgoing }: Props) {
  const { id, kind, from, reference } = message;
  const recipients = kind === "channel" ? message.target_agents : message.to;

  return (
    <article
      className="message"
      data-tone={messageTone(message)}
      data-outgoing={isOutgoing}
      aria-label={`Message ${id} from ${from}`}
    >
      <header className="row">
        <MemberLink name={from} />
        {recipients.length > 0 && (
          <>
            <ArrowRight className="muted" role="img" aria-label="to" />
            <span className="muted truncate">{some(recipients, 2)}</span>
          </>
        )}
        <AuthorityBadge message={message} />
        <span className="push" />
        <Time at={message.at} />
      </header>
      <Quote text={message.text} />
      <Json label="Payload" value={message.payload} />
      <footer className="row wrap">
        <Receipts receipts={receipts} />
        <span>{particulars(message, receipts).join(" · ")}</span>
        <span className="row push">
          {reference && <LongBodyButton id={id} reference={reference} />}
          <Responses message={message} receipts={receipts} />
          <WhyButton id={id} />
        </span>
      </footer>
    </article>
  );
});

function particulars({ id, event_type, expects, reply_to, task, part, alert }: Message, receipts: Progress[]) {
  const isOpen = !receipts.length || receipts.some(({ missing }) => missing);
  return [
    `#${id}`,
    event_type,
    reply_to && `answers #${reply_to}`,
    isOpen && expects === "reply" && "wants a reply",
    isOpen && expects === "ack" && "wants an ack",
    task && task !== id && `task #${task}`,
    part && (part.number ? `part ${part.number} of ${part.total}` : `sums up ${part.total} parts`),
    alert && alert.count > 1 && `${alert.count} times`,
    alert?.resolved && "resolved",
  ].filter(Boolean);
}
