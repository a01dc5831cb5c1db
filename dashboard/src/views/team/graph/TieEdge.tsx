import type { Edge, EdgeProps } from "@xyflow/react";

import type { Box } from "./layout";
import type { Tie } from "./ties";

export type TieEdgeType = Edge<{ tie: Tie; from: Box; to: Box }>;

interface Point {
  x: number;
  y: number;
}

const CLEARANCE = 4;

const centre = ({ x, y, width, height }: Box): Point => ({ x: x + width / 2, y: y + height / 2 });

/** Where a line from the box's centre towards `aim` leaves it. */
function exit(box: Box, aim: Point): Point {
  const { x, y } = centre(box);
  const [dx, dy] = [aim.x - x, aim.y - y];
  const share = Math.min((box.width / 2 + CLEARANCE) / Math.abs(dx), (box.height / 2 + CLEARANCE) / Math.abs(dy));
  return { x: x + dx * share, y: y + dy * share };
}

/** It bends to its own left, so that the two directions between a pair stay apart. Waits bend further than talk. */
function bendOf(from: Point, to: Point, { nature }: Tie): Point {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  // It has to clear whoever stands between them.
  const isLevel = dy === 0;
  const bulge = (nature === "talk" ? 12 : 48) + (isLevel ? length / 4 : length / 16);
  return { x: from.x + dx / 2 + (dy / length) * bulge, y: from.y + dy / 2 - (dx / length) * bulge };
}

export function TieEdge({ data }: EdgeProps<TieEdgeType>) {
  if (!data) return null;
  const { tie, from, to } = data;
  const bend = bendOf(centre(from), centre(to), tie);
  const [start, end] = [exit(from, bend), exit(to, bend)];
  const degrees = (Math.atan2(end.y - bend.y, end.x - bend.x) * 180) / Math.PI;
  return (
    <g className="tie" data-tone={tie.tone} data-nature={tie.nature} strokeWidth={tie.thickness}>
      <title>{tie.description}</title>
      <path d={`M${start.x} ${start.y}Q${bend.x} ${bend.y} ${end.x} ${end.y}`} />
      <polygon points="0,0 -7,-3 -7,3" transform={`translate(${end.x} ${end.y}) rotate(${degrees})`} />
    </g>
  );
}
