import "./trail.css";

import { ArrowUp } from "lucide-react";
import { useRef, type ReactNode } from "react";

import type { TrailLine, TrailQuery } from "@/api/types";
import { useHorizon } from "@/live/useTeam";
import { ErrorNote, Loaded } from "@/ui/States";
import { VirtualList, type ListHandle } from "@/ui/VirtualList";

import { useTrail } from "./useTrail";

/** A reader who has scrolled further than this is no longer following the newest lines. */
const FOLLOWING_PX = 24;

const placeOf = (line: TrailLine) => line.place;

interface Props {
  label: string;
  /** What its lines are, in the plural. */
  noun: string;
  query: TrailQuery;
  /** Changes when the lines may have. */
  version: number;
  usualHeight: number;
  empty: ReactNode;
  children: (line: TrailLine) => ReactNode;
}

/** The lines of the audit trail that match a query, newest first and live. */
export function TrailList(props: Props) {
  const query = { ...props.query, through: useHorizon().through };
  return <Lines key={JSON.stringify(query)} {...props} query={query} />;
}

function Lines({ noun, query, version, empty, ...list }: Props) {
  const { newest, older, lines, hasOlder, hasNewer, hold } = useTrail(query, version);
  const handle = useRef<ListHandle>(null);
  const loadOlder = () => void older.fetchNextPage({ cancelRefetch: false });

  const footer = hasOlder && (
    <div className="trail-end stack tight">
      <ErrorNote error={older.error} />
      <button className="text-button" onClick={loadOlder}>
        {older.isFetching ? "Loading…" : `Load older ${noun}`}
      </button>
    </div>
  );

  if (newest.data && !lines.length && !hasOlder) return empty;
  return (
    <Loaded query={newest}>
      {() => (
        <div className="trail">
          <ErrorNote error={newest.error}>Trying again.</ErrorNote>
          {hasNewer && (
            <button className="button primary newer" onClick={() => handle.current?.scrollToTop()}>
              <ArrowUp /> New {noun}
            </button>
          )}
          <VirtualList
            {...list}
            ref={handle}
            items={lines}
            keyOf={placeOf}
            footer={footer}
            onNearEnd={hasOlder && !older.isFetching && !older.error ? loadOlder : undefined}
            onScroll={(top) => hold(top > FOLLOWING_PX)}
          />
        </div>
      )}
    </Loaded>
  );
}
