import "./trail.css";

import { useQuery } from "@tanstack/react-query";

import { api } from "@/api/client";
import { parse } from "@/api/printable";
import type { LogLine } from "@/api/types";
import { Quote } from "@/text/Quote";
import { DialogButton } from "@/ui/DialogButton";
import { Loaded } from "@/ui/States";
import { Time } from "@/ui/Time";

import { LineBadge, lineTone, MomentLink, Parties } from "./LineParts";

async function fetchCauses(why: number) {
  const { data = "" } = await api.GET("/v1/log", { params: { query: { why } }, parseAs: "text" });
  return data
    .split("\n")
    .filter(Boolean)
    .map((line) => parse(line) as LogLine)
    .sort((a, b) => b.id - a.id);
}

function Causes({ id }: { id: number }) {
  const causes = useQuery({ queryKey: ["why", id], queryFn: () => fetchCauses(id) });
  return (
    <Loaded query={causes}>
      {(lines) => (
        <>
          <p className="muted">
            {lines.some((line) => line.id !== id)
              ? "What led to it, latest first."
              : "Nothing that you may see led to it."}
          </p>
          <ol className="causes">
            {lines.map((line, index) => (
              <li key={index} className="stack tight" data-tone={lineTone(line)}>
                <div className="row">
                  <LineBadge line={line} />
                  <Parties line={line} />
                  <span className="time push">#{line.id}</span>
                  <Time at={line.at} />
                  <MomentLink id={line.id} />
                </div>
                <Quote text={line.text} />
              </li>
            ))}
          </ol>
        </>
      )}
    </Loaded>
  );
}

export function WhyButton({ id }: { id: number }) {
  return (
    <DialogButton className="text-button" label="Why?" title={`Why #${id}?`}>
      <Causes id={id} />
    </DialogButton>
  );
}
