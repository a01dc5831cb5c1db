import "./commandForm.css";

import { useState, type KeyboardEvent, type ReactNode, type SyntheticEvent } from "react";

import type { Action } from "@/api/types";
import { isOutcomeUnknown, useCommand } from "@/api/useCommand";

import { ErrorNote } from "./States";

interface Props {
  /** Of the text field, if there is one. */
  label?: string;
  submit: string;
  done: string;
  /** Nothing while the form is incomplete. */
  toAction: (text: string) => Action | undefined;
  onDone?: () => void;
  /** Fields above the text. */
  children?: ReactNode;
  /** Fields beside the button. */
  options?: ReactNode;
}

function submitOnControlEnter(event: KeyboardEvent<HTMLFormElement>) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
}

/** Keeps what was typed until its command is accepted. */
export function CommandForm({ label, submit, done, toAction, onDone, children, options }: Props) {
  const [text, setText] = useState("");
  const command = useCommand({ done });
  const action = command.isPending ? undefined : toAction(text.trim());

  function onSuccess() {
    setText("");
    onDone?.();
  }

  function onSubmit(event: SyntheticEvent) {
    event.preventDefault();
    if (action) command.mutate(action, { onSuccess });
  }

  return (
    <form className="command-form" onSubmit={onSubmit} onKeyDown={submitOnControlEnter}>
      {children}
      <div className="entry">
        {label && (
          <textarea
            className="input"
            rows={1}
            aria-label={label}
            placeholder={label}
            value={text}
            readOnly={command.isPending}
            onChange={(event) => setText(event.target.value)}
          />
        )}
        <div className="row wrap push">
          {options}
          <button className="button primary" title="Ctrl+Enter" disabled={!action}>
            {submit}
          </button>
        </div>
      </div>
      <ErrorNote error={command.error}>
        {isOutcomeUnknown(command.error) && "It may have arrived. Sending it again unchanged takes effect only once."}
      </ErrorNote>
    </form>
  );
}
