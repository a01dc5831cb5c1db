import type { Expects } from "@/api/types";
import { Select } from "@/ui/Fields";

const OPTIONS: Record<Expects, string> = {
  nothing: "No answer needed",
  ack: "Ask for an ack",
  reply: "Ask for a reply",
};

export function ExpectsSelect({ value, onChange }: { value: Expects; onChange: (expects: Expects) => void }) {
  return (
    <Select
      label="What you expect back"
      options={OPTIONS}
      value={value}
      onChange={(next) => onChange(next as Expects)}
    />
  );
}
