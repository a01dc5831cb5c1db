import type { AlertCard } from "@/api/types";
import { AcknowledgeButton } from "@/mail/Responses";
import { CommandButton } from "@/ui/CommandButton";

export function AlertActions({ card: { alert, may_acknowledge, may_escalate, may_resolve } }: { card: AlertCard }) {
  return (
    <>
      {may_escalate && (
        <CommandButton action={{ change_alert: { alert: alert.id, step: "escalate" } }} done="Escalated">
          Escalate
        </CommandButton>
      )}
      {may_resolve && (
        <CommandButton action={{ change_alert: { alert: alert.id, step: "resolve" } }} done="Resolved">
          Resolve
        </CommandButton>
      )}
      {may_acknowledge && <AcknowledgeButton id={alert.id} isPrimary={alert.severity === "critical"} />}
    </>
  );
}
