import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { openDialog } from "./Dialog";

interface Props {
  label: ReactNode;
  icon?: LucideIcon;
  title: string;
  className?: string;
  /** The dialog's content. */
  children: ReactNode;
}

export function DialogButton({ label, icon: Icon, title, className = "button", children }: Props) {
  return (
    <button className={className} aria-haspopup="dialog" onClick={() => openDialog(title, children)}>
      {Icon && <Icon />}
      {label}
    </button>
  );
}
