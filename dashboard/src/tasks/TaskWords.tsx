import type { Task } from "@/api/types";
import { Json } from "@/text/Json";
import { Quote } from "@/text/Quote";
import { ErrorNote } from "@/ui/States";

import { useWholeTask } from "./useWholeTask";

/** All that a task asks and has come to, so that nobody approves an excerpt. */
export function TaskWords({ task }: { task: Task }) {
  const { whole, error } = useWholeTask(task);
  const { goal, input, note, output } = whole;
  return (
    <>
      <Quote text={goal} />
      <Json label="Input" value={input} />
      {note && <p className="muted small">{task.state === "done" || task.state === "accepted" ? "Result" : "Note"}</p>}
      <Quote text={note} />
      <Json label="Output" value={output} />
      <ErrorNote error={error}>This is only its start.</ErrorNote>
    </>
  );
}
