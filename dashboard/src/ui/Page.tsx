import "./page.css";

import type { ReactNode } from "react";

import { useTeam } from "@/live/useTeam";

interface PageProps {
  title: string;
  /** Follows the title. */
  header?: ReactNode;
  children: ReactNode;
}

export function Page({ title, header, children }: PageProps) {
  const team = useTeam((team) => team.team);
  const needs = useTeam((team) => team.needs.size);
  return (
    <>
      <title>{`${needs ? `(${needs}) ` : ""}${title} · ${team} · Sideband`}</title>
      <div className="page-header row wrap">
        <h1 className="truncate">{title}</h1>
        {header}
      </div>
      {children}
    </>
  );
}

export function Toolbar({ children }: { children: ReactNode }) {
  return <div className="toolbar row">{children}</div>;
}

/** A page's body that scrolls as a whole, in a column that is comfortable to read. */
export function Column({ label, children }: { label: string; children: ReactNode }) {
  return (
    <section className="scroller" aria-label={label} tabIndex={0}>
      <div className="column stack loose">{children}</div>
    </section>
  );
}

interface SectionProps {
  title: string;
  count?: number;
  aside?: ReactNode;
  children: ReactNode;
}

export function Section({ title, count, aside, children }: SectionProps) {
  return (
    <section className="stack" aria-label={title}>
      <div className="row">
        <h2>{title}</h2>
        {count !== undefined && <span className="count">{count}</span>}
        <span className="push">{aside}</span>
      </div>
      {children}
    </section>
  );
}
