import type { Seat } from "@/api/types";

export const NODE = { width: 148, height: 44 };
/** Up to this many reports stand in a row. More are packed in a frame, since one row of hundreds cannot be read. */
const LONGEST_ROW = { wide: 6, upright: 2 };
const FRAME_ASPECT = 1.7;
/** A frame of up to this many leaves room for arrows between them. */
const ROOMY_FRAME = 9;
const ROW_GAP = 56;
const LEVEL_GAP = 120;
const PACKED_GAP = 16;

export type Placement = Pick<Seat, "name" | "supervisor">;

export interface Box {
  id: string;
  x: number;
  y: number;
  width: number;
  height: number;
}

/** Part of the organisation, placed from its own top left corner. */
export interface Chart {
  width: number;
  height: number;
  members: Box[];
  frames: Box[];
  /** From a supervisor to a report, or to the frame around them all. */
  lines: { source: string; target: string }[];
}

function moved(chart: Chart, right: number, down: number): Chart {
  const move = (box: Box) => ({ ...box, x: box.x + right, y: box.y + down });
  return { ...chart, members: chart.members.map(move), frames: chart.frames.map(move) };
}

/** Puts charts side by side, going on below when a shelf is full. */
function shelved(charts: Chart[], gap: number, widest: number): Chart {
  const all: Chart = { width: 0, height: 0, members: [], frames: [], lines: [] };
  let [x, y] = [0, 0];
  for (const chart of charts) {
    if (x > 0 && x + chart.width > widest) [x, y] = [0, all.height + gap];
    const { members, frames, lines } = moved(chart, x, y);
    all.members.push(...members);
    all.frames.push(...frames);
    all.lines.push(...lines);
    all.width = Math.max(all.width, x + chart.width);
    all.height = Math.max(all.height, y + chart.height);
    x += chart.width + gap;
  }
  return all;
}

function packed(charts: Chart[]): Chart {
  const isRoomy = charts.length <= ROOMY_FRAME || charts.some(({ height }) => height > NODE.height);
  const gap = isRoomy ? ROW_GAP : PACKED_GAP;
  const area = charts.reduce((sum, { width, height }) => sum + (width + gap) * (height + gap), 0);
  return shelved(charts, gap, Math.sqrt(area * FRAME_ASPECT));
}

function framed(id: string, chart: Chart): Chart {
  const size = { width: chart.width + 2 * PACKED_GAP, height: chart.height + 2 * PACKED_GAP };
  const inner = moved(chart, PACKED_GAP, PACKED_GAP);
  return { ...inner, ...size, frames: [{ id, x: 0, y: 0, ...size }, ...inner.frames] };
}

/** Each supervisor above its reports. Members whose supervisor is not among `seats` stand at the top. */
export function layOut(seats: Placement[], isUpright: boolean): Chart {
  const longestRow = isUpright ? LONGEST_ROW.upright : LONGEST_ROW.wide;
  const reports = new Map<string, string[]>(seats.map(({ name }) => [name, []]));
  const tops: string[] = [];
  for (const { name, supervisor } of seats) (reports.get(supervisor ?? "") ?? tops).push(name);

  function chartOf(name: string): Chart {
    const names = reports.get(name) ?? [];
    const charts = names.map(chartOf);
    const frame = names.length > longestRow ? `reports of ${name}` : undefined;
    const below = frame ? framed(frame, packed(charts)) : shelved(charts, ROW_GAP, Infinity);
    const width = Math.max(below.width, NODE.width);
    const drop = NODE.height + (frame ? 2 * PACKED_GAP : LEVEL_GAP);
    const { members, frames, lines } = moved(below, 0, drop);
    return {
      width,
      height: names.length ? drop + below.height : NODE.height,
      members: [{ id: name, x: (width - NODE.width) / 2, y: 0, ...NODE }, ...members],
      frames,
      lines: [...(frame ? [frame] : names).map((target) => ({ source: name, target })), ...lines],
    };
  }

  const charts = tops.map(chartOf);
  return charts.length > longestRow ? packed(charts) : shelved(charts, ROW_GAP, Infinity);
}
