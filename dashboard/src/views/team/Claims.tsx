import { LockOpen } from "lucide-react";

import type { Claim } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { WhyButton } from "@/trail/Why";
import { Badge } from "@/ui/Badge";
import { CommandForm } from "@/ui/CommandForm";
import { closeDialog } from "@/ui/Dialog";
import { DialogButton } from "@/ui/DialogButton";
import { some } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Column, Section } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty } from "@/ui/States";
import { Time } from "@/ui/Time";

export function Claims() {
  const claims = [...useTeam((team) => team.claims).values()].sort((a, b) => a.id - b.id);
  const groups = { Held: claims.filter(({ since }) => since), Queued: claims.filter(({ since }) => !since) };
  if (!claims.length) {
    return (
      <Empty icon={LockOpen} title="Nothing is claimed">
        Agents claim files and resources so that no two work on the same.
      </Empty>
    );
  }
  return (
    <Column label="Claims">
      {Object.entries(groups).map(
        ([title, group]) =>
          group.length > 0 && (
            <Section key={title} title={title} count={group.length}>
              <Rows items={group} keyOf={({ id }) => id}>
                {(claim) => <ClaimRow claim={claim} />}
              </Rows>
            </Section>
          ),
      )}
    </Column>
  );
}

function ClaimRow({ claim: { id, holder, paths, repository, shared, reason, since, seconds } }: { claim: Claim }) {
  const mayRelease = useTeam(({ members, read_only }) => !read_only && members.get(holder)?.in_my_charge);
  return (
    <article className="row" aria-label={`Claim ${id}`}>
      <div className="stack tight grow">
        <div className="row wrap">
          <code className="two-lines" title={paths.join("\n")}>
            {some(paths, 6)}
          </code>
          {repository && <Badge>{repository}</Badge>}
          {shared && <Badge tone="teal">shared</Badge>}
        </div>
        <div className="row wrap muted small">
          <MemberLink name={holder} />
          {reason && <span className="truncate">{reason}</span>}
          {since && <Time at={since} />}
          {since && seconds && (
            <span>
              ends <Time at={since + seconds * 1000} />
            </span>
          )}
          <WhyButton id={id} />
        </div>
      </div>
      {mayRelease && (
        <DialogButton label="Release" title={`Release the claim of ${holder}`}>
          <pre className="code">{paths.join("\n")}</pre>
          <p className="muted">Others can then claim and edit these, even if {holder} has not finished.</p>
          <CommandForm
            submit="Release"
            done="Released"
            toAction={() => ({ release: { holder, claim: id, released: [] } })}
            onDone={closeDialog}
          />
        </DialogButton>
      )}
    </article>
  );
}
