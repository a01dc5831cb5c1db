import { create } from "zustand";

const STORED_AS = "sideband.page-key";

/** The half of the session's secret that is not in the cookie, which every port of this host receives. */
export const usePageKey = create<string | null>(() => localStorage.getItem(STORED_AS));

export function keepPageKey(key: string) {
  localStorage.setItem(STORED_AS, key);
  usePageKey.setState(key, true);
}

/** Does nothing if a newer key has replaced this one meanwhile. */
export function dropPageKey(key: string | null) {
  if (localStorage.getItem(STORED_AS) === key) localStorage.removeItem(STORED_AS);
  if (usePageKey.getState() === key) usePageKey.setState(null, true);
}

addEventListener("storage", ({ key }) => {
  if (key === STORED_AS || key === null) location.reload();
});
