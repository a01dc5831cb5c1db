const SECOND = 1000;
export const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const RECENT = 10 * SECOND;

const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const date = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const both = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const brief = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
const grouped = new Intl.NumberFormat();

export const timeOfDay = (at: number) => clock.format(at);
export const dayOfYear = (at: number) => date.format(at);
export const dateAndTime = (at: number) => both.format(at);
export const shortDateAndTime = (at: number) => brief.format(at);
export const quantity = (value: number) => grouped.format(value);
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const plural = (count: number, noun: string) => `${quantity(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms: number): string {
  if (ms < MINUTE) return `${Math.max(1, Math.round(ms / SECOND))}s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)}m`;
  if (ms < 2 * DAY) return `${Math.floor(ms / HOUR)}h`;
  return `${Math.floor(ms / DAY)}d`;
}

export function relative(at: number, now: number): string {
  if (Math.abs(now - at) < RECENT) return "just now";
  return at < now ? `${duration(now - at)} ago` : `in ${duration(at - now)}`;
}

/** The first few, and a count of the rest. */
export function some(items: readonly string[], shown = 3): string {
  const rest = items.length - shown;
  return items.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Puts `worker-2` before `worker-10`. */
export const byName = (a: { name: string }, b: { name: string }) => collator.compare(a.name, b.name);
