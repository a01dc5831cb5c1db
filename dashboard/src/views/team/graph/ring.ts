import { NODE, type Chart } from "./layout";

/** The radii grow by this much for each member, which keeps neighbours from touching. */
const GROWTH = { x: 28, y: 15 };
const SMALLEST_RING = 10;

/** A few members around an empty middle, or around `centre`, so that no arrow passes behind anyone. */
export function ring(names: string[], centre: string | undefined): Chart {
  const around = names.filter((name) => name !== centre);
  const size = Math.max(around.length, SMALLEST_RING);
  const radius = { x: size * GROWTH.x, y: size * GROWTH.y };
  const members = around.map((id, index) => {
    const angle = (2 * Math.PI * index) / around.length;
    return { id, x: Math.round(-radius.x * Math.cos(angle)), y: Math.round(-radius.y * Math.sin(angle)), ...NODE };
  });
  if (centre) members.push({ id: centre, x: 0, y: 0, ...NODE });
  return { width: 2 * radius.x, height: 2 * radius.y, members, frames: [], lines: [] };
}
