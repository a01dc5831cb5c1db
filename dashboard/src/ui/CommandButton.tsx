import clsx from "clsx";
import type { ReactNode } from "react";

import type { Action } from "@/api/types";
import { useCommand } from "@/api/useCommand";

import { toastError } from "./toast";

interface Props {
  action: Action;
  /** What to say once it is accepted. */
  done: string;
  isPrimary?: boolean;
  children: ReactNode;
}

export function CommandButton({ action, done, isPrimary, children }: Props) {
  const command = useCommand({ done, onError: toastError });
  return (
    <button
      className={clsx("button", isPrimary && "primary")}
      disabled={command.isPending}
      onClick={() => command.mutate(action)}
    >
      {children}
    </button>
  );
}
