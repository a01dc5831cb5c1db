import { api, body } from "@/api/client";
import { useVersionedQuery } from "@/api/queries";
import type { Task } from "@/api/types";

/** The overview's copy, but with its texts uncut and its input and output once those have loaded. */
export function useWholeTask(task: Task): Task {
  const { id, since } = task;
  const { data } = useVersionedQuery(["task", id], since, () =>
    body(api.GET("/v1/tasks/{id}", { params: { path: { id } } })),
  );
  if (!data) return task;
  const { goal, input, note, output } = data;
  // In the past, the task's result may not yet have been what it is now.
  return data.since === since ? { ...task, goal, input, note, output } : { ...task, goal, input };
}
