import "./legend.css";

import type { Tone } from "./Badge";

export interface LegendEntry {
  label: string;
  tone: Tone;
  mark?: "line" | "dashes" | "heavy";
}

export function Legend({ entries }: { entries: LegendEntry[] }) {
  return (
    <ul className="legend row wrap muted small" aria-label="Legend">
      {entries.map(({ label, tone, mark }) => (
        <li key={label} data-tone={tone} data-mark={mark}>
          {label}
        </li>
      ))}
    </ul>
  );
}
