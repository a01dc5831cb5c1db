import { BellOff, CircleCheck } from "lucide-react";

import type { AlertCard } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { SEVERITY_TONES } from "@/mail/kinds";
import { Quote } from "@/text/Quote";
import { WhyButton } from "@/trail/Why";
import { Badge } from "@/ui/Badge";
import { DialogButton } from "@/ui/DialogButton";
import { some } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Column, Page, Section } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty } from "@/ui/States";
import { Time } from "@/ui/Time";

import { AlertActions } from "./AlertActions";
import { SilenceForm, Silences } from "./Silences";

const gravity = ({ alert }: AlertCard) => Object.keys(SEVERITY_TONES).indexOf(alert.severity);

export default function AlertsView() {
  const alerts = useTeam((team) => team.alerts);
  const isReadOnly = useTeam((team) => team.read_only);
  const newestFirst = [...alerts.values()].sort((a, b) => b.alert.id - a.alert.id);
  const open = newestFirst.filter(({ alert }) => !alert.resolved).sort((a, b) => gravity(b) - gravity(a));
  const resolved = newestFirst.filter(({ alert }) => alert.resolved);

  const silence = !isReadOnly && (
    <DialogButton className="button push" icon={BellOff} label="Silence" title="Silence alerts">
      <SilenceForm />
    </DialogButton>
  );
  return (
    <Page title="Alerts" header={silence}>
      <Column label="Alerts">
        <Section title="Open" count={open.length}>
          {open.length ? (
            <AlertRows cards={open} />
          ) : (
            <div className="card">
              <Empty icon={CircleCheck} title="No open alerts" />
            </div>
          )}
        </Section>
        <Silences />
        {resolved.length > 0 && (
          <Section title="Recently resolved" count={resolved.length}>
            <AlertRows cards={resolved} />
          </Section>
        )}
      </Column>
    </Page>
  );
}

function AlertRows({ cards }: { cards: AlertCard[] }) {
  return (
    <Rows items={cards} keyOf={({ alert }) => alert.id}>
      {(card) => <AlertRow card={card} />}
    </Rows>
  );
}

function AlertRow({ card }: { card: AlertCard }) {
  const { id, severity, source, key, text, to, count, last_at, acknowledged_by, withheld, resolved } = card.alert;
  const particulars = [
    `#${id}`,
    to.length && `sent to ${some(to)}`,
    count > 1 && `${count} times`,
    acknowledged_by && `acknowledged by ${acknowledged_by}`,
    withheld.length && `silenced for ${some(withheld)}`,
  ];
  return (
    <article className="stack snug" aria-label={`Alert ${id}`}>
      <header className="row">
        <Badge tone={resolved ? "grey" : SEVERITY_TONES[severity]}>{severity}</Badge>
        <MemberLink name={source} />
        <code className="muted truncate grow">{key}</code>
        <WhyButton id={id} />
        <Time at={last_at} />
      </header>
      <div className="with-actions">
        <div className="stack snug">
          <Quote text={text} />
          <p className="muted small">{particulars.filter(Boolean).join(" · ")}</p>
        </div>
        <div className="actions row wrap">
          <AlertActions card={card} />
        </div>
      </div>
    </article>
  );
}
