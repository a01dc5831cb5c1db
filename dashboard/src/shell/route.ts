import { create } from "zustand";
import { useShallow } from "zustand/shallow";

export interface Moment {
  id?: number;
  at?: number;
}

type Params = Record<string, string | number | undefined>;

function readRoute() {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path, params: new URLSearchParams(query) };
}

const useRoute = create(readRoute);

addEventListener("hashchange", () => useRoute.setState(readRoute()));

function format(path: string, params: Params): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined && value !== "") query.set(name, String(value));
  }
  return query.size ? `#${path}?${query.toString()}` : `#${path}`;
}

function wholeNumber(text: string | null): number | undefined {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

function momentIn(params: URLSearchParams): Moment | undefined {
  const [id, at] = [wholeNumber(params.get("id")), wholeNumber(params.get("at"))];
  if (id !== undefined) return { id };
  return at === undefined ? undefined : { at };
}

/** An address that stays in the viewed moment. */
export const href = (path: string, params: Params = {}) =>
  format(path, { ...momentIn(useRoute.getState().params), ...params });

/** The current address with some parameters changed. */
export function hrefWith(changes: Params): string {
  const { path, params } = useRoute.getState();
  return format(path, { ...Object.fromEntries(params), ...changes });
}

/** Goes there without an entry in the browser's history. */
export function replaceRoute(address: string) {
  history.replaceState(null, "", address);
  useRoute.setState(readRoute());
}

export const usePath = () => useRoute(({ path }) => path);

export const useMoment = () => useRoute(useShallow(({ params }) => momentIn(params)));

/** State that lives in the address, so that a view can be reloaded and shared. */
export function useParam(name: string): [string, (value: string) => void] {
  const value = useRoute(({ params }) => params.get(name) ?? "");
  return [value, (next) => replaceRoute(hrefWith({ [name]: next }))];
}

/** A parameter that is one of the keys of `choices`, or else absent. */
export function useChoice<Choice extends string>(name: string, choices: Record<Choice, unknown>) {
  const [value, set] = useParam(name);
  return [Object.hasOwn(choices, value) ? (value as Choice) : undefined, set] as const;
}
