import "./quote.css";

import { lazy, memo, Suspense, useState } from "react";

import { ErrorBoundary } from "@/ui/ErrorBoundary";

const Markdown = lazy(() => import("./Markdown"));

const FOLDED_CHARS = 1200;
const FOLDED_LINES = 14;
/** Parsing more could hold up the page. */
const LONGEST_MARKDOWN = 20_000;

const fold = (text: string) => text.slice(0, FOLDED_CHARS).split("\n", FOLDED_LINES).join("\n");

/** A member's words. They are always inside this box, and whatever the server vouches for is outside it. */
export const Quote = memo(function Quote({ text, isWhole = false }: { text: string; isWhole?: boolean }) {
  const [isUnfolded, setUnfolded] = useState(isWhole);
  const shown = isUnfolded ? text : fold(text);
  const plain = <p className="verbatim">{shown}</p>;
  if (!text) return null;

  return (
    <div>
      <blockquote className="quote">
        <ErrorBoundary resetKey={shown} fallback={plain}>
          <Suspense fallback={plain}>{shown.length > LONGEST_MARKDOWN ? plain : <Markdown text={shown} />}</Suspense>
        </ErrorBoundary>
      </blockquote>
      {shown !== text && (
        <button className="text-button" onClick={() => setUnfolded(true)}>
          Show the rest
        </button>
      )}
    </div>
  );
});
