import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";

import { toast } from "@/ui/toast";

import { api, ApiError, body } from "./client";
import type { Action } from "./types";

// crypto.randomUUID is missing on plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const isOutcomeUnknown = (error: unknown) => error instanceof ApiError && error.code === "unknown";

/** Sends commands. Repeating one whose outcome is unknown uses the same key, so that it takes effect once. */
export function useCommand({ done, onError }: { done: string; onError?: (error: Error) => void }) {
  const unsettledKeys = useRef(new Map<string, string>());

  async function send(action: Action) {
    const content = JSON.stringify(action);
    const key = unsettledKeys.current.get(content) ?? newKey();
    const params = { header: { "Idempotency-Key": key } };
    try {
      const accepted = await body(api.POST("/v1/commands", { body: action, params }));
      unsettledKeys.current.delete(content);
      return accepted;
    } catch (error) {
      if (isOutcomeUnknown(error)) unsettledKeys.current.set(content, key);
      throw error;
    }
  }

  return useMutation({ mutationFn: send, onSuccess: ({ notice }) => toast(done, notice), onError });
}
