import "./needs.css";

import { CircleCheck } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { MessageCard } from "@/mail/MessageCard";
import { CommandButton } from "@/ui/CommandButton";
import { Column, Page, Section } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty } from "@/ui/States";

import { byUrgency, NeedItem } from "./NeedItem";

export function NeedsView() {
  const needs = useTeam((team) => team.needs);
  const items = [...needs].sort(([, a], [, b]) => byUrgency(a, b));
  return (
    <Page title="Needs you">
      <Column label="What waits for you">
        {items.length ? (
          <Rows items={items} keyOf={([key]) => key}>
            {([, need]) => <NeedItem need={need} />}
          </Rows>
        ) : (
          <div className="card">
            <Empty icon={CircleCheck} title="Nothing needs you">
              Approvals, questions, critical alerts, deadlocks and agents in trouble appear here as they happen.
            </Empty>
          </div>
        )}
        <UnreadMail />
      </Column>
    </Page>
  );
}

function UnreadMail() {
  const unread = useTeam((team) => team.unread);
  const isReadOnly = useTeam((team) => team.read_only);
  const messages = [...unread.values()].sort((a, b) => b.id - a.id);
  if (!messages.length) return null;

  const markRead = !isReadOnly && (
    <CommandButton action={{ mark_shown: { ids: messages.map(({ id }) => id) } }} done="Marked as read">
      Mark as read
    </CommandButton>
  );
  return (
    <Section title="Unread mail" count={messages.length} aside={markRead}>
      <Rows items={messages} keyOf={({ id }) => id}>
        {(message) => <MessageCard message={message} />}
      </Rows>
    </Section>
  );
}
