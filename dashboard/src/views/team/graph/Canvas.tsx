import "@xyflow/react/dist/base.css";
import "./graph.css";

import { Controls, ReactFlow, type Edge, type Node } from "@xyflow/react";
import { useMemo } from "react";

import type { Box, Chart } from "./layout";
import { FrameNode, MemberNode } from "./nodes";
import { TieEdge, type TieEdgeType } from "./TieEdge";
import type { Tie } from "./ties";

const nodeTypes = { member: MemberNode, frame: FrameNode };
const edgeTypes = { tie: TieEdge };
const CROWD = 40;
const FIT = { padding: 24, maxZoom: 1.15 };

const toNode =
  (type: keyof typeof nodeTypes) =>
  ({ id, x, y, width, height }: Box): Node => ({
    id,
    type,
    position: { x, y },
    width,
    height,
    zIndex: type === "frame" ? -1 : 1,
    data: {},
  });

export function Canvas({ chart, ties }: { chart: Chart; ties: Tie[] }) {
  const nodes = useMemo(() => [...chart.frames.map(toNode("frame")), ...chart.members.map(toNode("member"))], [chart]);

  const edges = useMemo(() => {
    const boxes = new Map(chart.members.map((box) => [box.id, box]));
    const lines = chart.lines.map(({ source, target }): Edge => ({
      id: target,
      source,
      target,
      type: "smoothstep",
      ariaLabel: `${source} supervises ${target}`,
    }));
    const arrows = ties.flatMap((tie): TieEdgeType[] => {
      const [from, to] = [boxes.get(tie.from), boxes.get(tie.to)];
      if (!from || !to || from === to) return [];
      return [
        {
          id: tie.id,
          source: tie.from,
          target: tie.to,
          type: "tie",
          zIndex: tie.nature === "talk" ? 0 : 2,
          ariaLabel: tie.description,
          data: { tie, from, to },
        },
      ];
    });
    return [...lines, ...arrows];
  }, [chart, ties]);

  return (
    <ReactFlow
      key={`${chart.members.length} ${chart.width} ${chart.height}`}
      data-crowded={chart.members.length > CROWD}
      aria-label="The organisation, who talks to whom, and who waits for whom"
      nodes={nodes}
      edges={edges}
      nodeTypes={nodeTypes}
      edgeTypes={edgeTypes}
      fitView
      fitViewOptions={FIT}
      minZoom={0.08}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
    >
      <Controls position="top-right" showInteractive={false} fitViewOptions={FIT} />
    </ReactFlow>
  );
}
