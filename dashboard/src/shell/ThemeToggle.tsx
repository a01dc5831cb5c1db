import { Moon, Sun } from "lucide-react";
import { create } from "zustand";

import { useMediaQuery } from "@/ui/hooks";

const STORED_AS = "sideband.theme";

/** Empty while the page follows the system. */
const useOverride = create(() => localStorage.getItem(STORED_AS) ?? "");

function override(theme: string) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(STORED_AS, theme);
  useOverride.setState(theme, true);
}

override(useOverride.getState());

export function ThemeToggle() {
  const system = useMediaQuery("(prefers-color-scheme: dark)") ? "dark" : "light";
  const other = (useOverride() || system) === "dark" ? "light" : "dark";
  const label = `Switch to the ${other} theme`;
  return (
    <button
      className="icon-button"
      aria-label={label}
      title={label}
      onClick={() => override(other === system ? "" : other)}
    >
      {other === "dark" ? <Moon /> : <Sun />}
    </button>
  );
}
