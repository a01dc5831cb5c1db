import "./dialog.css";

import { X } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { create } from "zustand";

interface Shown {
  title: string;
  content: ReactNode;
}

// Held here and not by its opener, which a live list may unmount while someone is typing.
const useDialog = create<{ shown?: Shown }>(() => ({}));

export const openDialog = (title: string, content: ReactNode) => useDialog.setState({ shown: { title, content } });

export const closeDialog = () => useDialog.setState({ shown: undefined });

addEventListener("hashchange", closeDialog);

export function DialogHost() {
  const { shown } = useDialog();
  const dialog = useRef<HTMLDialogElement>(null);

  useEffect(() => {
    if (!shown) return dialog.current?.close();
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.focus();
  }, [shown]);

  return (
    <dialog ref={dialog} className="dialog card" aria-label={shown?.title} onClose={closeDialog}>
      {shown && (
        <>
          <header className="row">
            <h2 className="grow truncate">{shown.title}</h2>
            <button className="icon-button" aria-label="Close" onClick={closeDialog}>
              <X />
            </button>
          </header>
          <div key={shown.title} className="dialog-content stack">
            {shown.content}
          </div>
        </>
      )}
    </dialog>
  );
}
