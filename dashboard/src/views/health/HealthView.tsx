import "./health.css";

import { useQuery } from "@tanstack/react-query";
import { CircleCheck } from "lucide-react";

import { api, body } from "@/api/client";
import type { Health } from "@/api/types";
import { useMoment } from "@/shell/route";
import { Badge } from "@/ui/Badge";
import { plural, sentence } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Column, Page, Section } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty, ErrorNote, Loaded } from "@/ui/States";
import { Time } from "@/ui/Time";

import { Tokens } from "./Tokens";

const REFRESH_MS = 5000;
/** A busy service always has a few records in hand. */
const USUAL_LAG = 100;

export default function HealthView() {
  const health = useQuery({
    queryKey: ["health"],
    queryFn: () => body(api.GET("/v1/health")),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Page title="Health" header={useMoment() && <Badge tone="amber">Always as it is now</Badge>}>
      <Loaded query={health}>
        {({ lags, dead_letters, tokens }) => (
          <Column label="Health">
            <ErrorNote error={health.error}>These are the last figures that arrived.</ErrorNote>
            <Section title="Lag">
              <ul className="tiles">
                {lags.map((lag) => (
                  <LagTile key={lag.service} {...lag} />
                ))}
              </ul>
            </Section>
            <Section title="Dead letters" count={dead_letters.length}>
              <DeadLetters letters={dead_letters} />
            </Section>
            {tokens.length > 0 && <Tokens uses={tokens} />}
          </Column>
        )}
      </Loaded>
    </Page>
  );
}

function LagTile({ service, records }: Health["lags"][number]) {
  const isKnown = typeof records === "number";
  return (
    <li className="card" data-tone={!isKnown ? "red" : records > USUAL_LAG ? "amber" : "green"}>
      <span className="row muted">
        <span className="dot" /> {sentence(service)}
      </span>
      <strong>{!isKnown ? "Unknown" : records ? plural(records, "record") : "Caught up"}</strong>
    </li>
  );
}

function DeadLetters({ letters }: { letters: Health["dead_letters"] }) {
  if (!letters.length) {
    return (
      <div className="card">
        <Empty icon={CircleCheck} title="No recent dead letter from anyone in your charge" />
      </div>
    );
  }
  return (
    <Rows items={letters} keyOf={({ topic, offset, at }) => `${topic} ${offset} ${at}`}>
      {({ at, member, topic, offset, reason }) => (
        <div className="stack tight">
          <div className="row">
            {member && <MemberLink name={member} />}
            <code className="muted grow truncate">
              {topic}, offset {offset}
            </code>
            <Time at={at} />
          </div>
          <p>{sentence(reason)}</p>
        </div>
      )}
    </Rows>
  );
}
