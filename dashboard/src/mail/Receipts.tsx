import { Check, CheckCheck, CircleDashed, Eye, Reply, type LucideIcon } from "lucide-react";

import type { Progress, Stage } from "@/api/types";
import { Facts } from "@/ui/Facts";
import { DialogButton } from "@/ui/DialogButton";
import { sentence } from "@/ui/format";

const ICONS: Record<Stage, LucideIcon> = { stored: Check, shown: Eye, acknowledged: CheckCheck, answered: Reply };

const describe = ({ stage, missing, notice }: Progress) =>
  `${sentence(stage)}${missing ? ", and its answer is missing" : ""}${notice ? ` (${notice})` : ""}`;

export function Receipts({ receipts }: { receipts: Progress[] }) {
  const [first] = receipts;
  if (!first) return null;
  const isOwed = receipts.some(({ missing }) => missing);
  const read = receipts.filter(({ stage }) => stage !== "stored").length;
  const isShared = receipts.every(({ stage }) => stage === first.stage);
  const Icon = isOwed ? CircleDashed : ICONS[isShared ? first.stage : "shown"];
  const label = (
    <span className="receipt" data-tone={isOwed ? "amber" : read === receipts.length ? "green" : "grey"}>
      <Icon />
      {isShared ? sentence(first.stage) : `Shown to ${read} of ${receipts.length}`}
      {isOwed && <span className="visually-hidden">, and an answer is missing</span>}
    </span>
  );

  return (
    <DialogButton className="text-button" label={label} title="Receipts">
      <Facts facts={Object.fromEntries(receipts.map((receipt) => [receipt.member, describe(receipt)]))} />
    </DialogButton>
  );
}
