import type { ReactNode } from "react";

export type Tone = "grey" | "indigo" | "blue" | "teal" | "green" | "amber" | "red" | "pink";

export function Badge({ tone = "grey", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}
