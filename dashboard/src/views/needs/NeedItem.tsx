import {
  CheckCheck,
  EarOff,
  MessageCircleQuestion,
  PackageCheck,
  RefreshCcw,
  Repeat,
  ShieldQuestion,
  Siren,
  type LucideIcon,
} from "lucide-react";
import { memo, type ComponentType } from "react";

import type { Need } from "@/api/types";
import { WhyButton } from "@/trail/Why";
import type { Tone } from "@/ui/Badge";
import { MemberLink } from "@/ui/MemberLink";
import { Time } from "@/ui/Time";

import { AgentTrouble, AlertNeed, DeadlockNeed, MessageNeed, TaskNeed } from "./bodies";

interface Look {
  title: string;
  /** Comes before the member's name. */
  preposition?: string;
  tone: Tone;
  Icon: LucideIcon;
  Body: ComponentType<{ need: Need }>;
}

/** Most pressing first. */
const LOOKS: Record<Need["kind"], Look> = {
  deadlock: { title: "Deadlock", preposition: "around", tone: "red", Icon: RefreshCcw, Body: DeadlockNeed },
  alert: { title: "Critical alert", preposition: "from", tone: "red", Icon: Siren, Body: AlertNeed },
  approval: { title: "Approval", preposition: "for", tone: "amber", Icon: ShieldQuestion, Body: TaskNeed },
  question: { title: "Question", preposition: "from", tone: "indigo", Icon: MessageCircleQuestion, Body: MessageNeed },
  acknowledgement: { title: "To acknowledge", preposition: "from", tone: "blue", Icon: CheckCheck, Body: MessageNeed },
  result: { title: "Result", preposition: "from", tone: "green", Icon: PackageCheck, Body: TaskNeed },
  stuck: { title: "Stuck:", tone: "pink", Icon: Repeat, Body: AgentTrouble },
  deaf: { title: "Not reading its mail:", tone: "amber", Icon: EarOff, Body: AgentTrouble },
};

const rank = ({ kind }: Need) => Object.keys(LOOKS).indexOf(kind);

export const byUrgency = (a: Need, b: Need) => rank(a) - rank(b) || a.since - b.since;

export const NeedItem = memo(function NeedItem({ need }: { need: Need }) {
  const { title, preposition, tone, Icon, Body } = LOOKS[need.kind];
  return (
    <article className="need" aria-label={[title, preposition, need.member].filter(Boolean).join(" ")}>
      <span className="need-icon" data-tone={tone}>
        <Icon />
      </span>
      <header className="row">
        <h2 className="truncate">
          {title} <span className="muted">{preposition}</span> <MemberLink name={need.member} />
        </h2>
        <span className="push" />
        {need.id && <WhyButton id={need.id} />}
        <Time at={need.since} />
      </header>
      <Body need={need} />
    </article>
  );
});
