import "@xyflow/react/dist/base.css";
import "./graph.css";

import { Controls, ReactFlow, type Edge, type Node } from "@xyflow/react";
import { memo, useMemo } from "react";

import { useTeam } from "@/live/useTeam";
import { useIsPhone } from "@/ui/hooks";

import { layOut, type Box, type Position } from "./layout";
import { FrameNode, MemberNode } from "./nodes";
import { TieEdge, type TieEdgeType } from "./TieEdge";
import type { Tie } from "./ties";

const nodeTypes = { member: MemberNode, frame: FrameNode };
const edgeTypes = { tie: TieEdge };
const FIT = { padding: 0.08, maxZoom: 1.15 };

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

interface Props {
  /** Everyone, if absent. */
  only?: Set<string>;
  ties: Tie[];
}

export const Canvas = memo(function Canvas({ only, ties }: Props) {
  // As text, so that the layout is redone only when the organisation itself changes.
  const organisation = useTeam(({ members }) =>
    JSON.stringify(
      [...members.values()]
        .filter(({ name }) => only?.has(name) ?? true)
        .map(({ name, supervisor }) => ({ name, supervisor })),
    ),
  );
  const isPhone = useIsPhone();
  const chart = useMemo(() => layOut(JSON.parse(organisation) as Position[], isPhone), [organisation, isPhone]);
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
          ariaLabel: tie.description,
          data: { tie, from, to },
        },
      ];
    });
    return [...lines, ...arrows];
  }, [chart, ties]);

  return (
    <ReactFlow
      key={`${chart.width} ${chart.height}`}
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
      <Controls showInteractive={false} fitViewOptions={FIT} />
    </ReactFlow>
  );
});
