import { api, body } from "@/api/client";
import { useVersionedQuery } from "@/api/queries";
import type { Task } from "@/api/types";

/** The overview's copy, but with its texts uncut and its input and output once those have loaded. */
export function useWholeTask(task: Task): { whole: Task; isLoaded: boolean; error: Error | null } {
  const { id, since } = task;
  const { data, error } = useVersionedQuery(["task", id], since, () =>
    body(api.GET("/v1/tasks/{id}", { params: { path: { id } } })),
  );
  if (!data) return { whole: task, isLoaded: false, error };
  const { goal, input, note, output } = data;
  // In the past, the task's result may not yet have been what it is now.
  const whole = data.since === since ? { ...task, goal, input, note, output } : { ...task, goal, input };
  return { whole, isLoaded: true, error: null };
}
