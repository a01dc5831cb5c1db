import "./states.css";

import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { sentence } from "./format";

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="state">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading({ children = "Loading…" }: { children?: ReactNode }) {
  return (
    <div className="state loading" role="status">
      <LoaderCircle />
      {children}
    </div>
  );
}

export function ErrorNote({ error, children }: { error: Error | null; children?: ReactNode }) {
  if (!error) return null;
  return (
    <p className="note" data-tone="red" role="alert">
      <CircleAlert />
      <span>
        {sentence(error.message)}. {children}
      </span>
    </p>
  );
}

/** Keeps showing the data that it has when a later fetch fails. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) return <Loading />;
  return (
    <div className="state">
      <ErrorNote error={query.error} />
      <button className="button" onClick={() => void query.refetch()}>
        Try again
      </button>
    </div>
  );
}
