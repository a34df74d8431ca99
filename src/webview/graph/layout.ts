import { Graph, layout } from '@dagrejs/dagre';
import type { GraphNode } from '../protocol/views';

export const NODE_SIZE = { width: 236, height: 112 };

interface Point {
  x: number;
  y: number;
}

export interface GraphLayout {
  width: number;
  height: number;
  /** Each plan's top left corner, by its path. */
  corners: Map<string, Point>;
  edges: { from: string; to: string; curve: string }[];
}

type Direction = 'LR' | 'TB';

/** Left to right if that fits in `availableWidth`, else whichever direction is narrower. */
export function computeGraphLayout(nodes: GraphNode[], availableWidth: number): GraphLayout {
  const horizontal = arrangeNodes(nodes, 'LR');
  if (horizontal.width <= availableWidth && nodes.some(({ dependencies }) => dependencies.length)) return horizontal;
  const vertical = arrangeNodes(nodes, 'TB');
  return vertical.width <= availableWidth || vertical.width < horizontal.width ? vertical : horizontal;
}

function arrangeNodes(nodes: GraphNode[], direction: Direction): GraphLayout {
  const graph = new Graph().setGraph({ rankdir: direction, nodesep: 20, ranksep: 56, marginx: 4, marginy: 4 });
  const links = nodes.flatMap(({ path, dependencies }) => dependencies.map((from) => ({ from, to: path })));
  for (const { path } of nodes) graph.setNode(path, { ...NODE_SIZE });
  // dagre positions the last edge first, so edges are added in reverse to keep the plans in order.
  for (const { from, to } of links.toReversed()) graph.setEdge(from, to, {});
  layout(graph);

  const getCentre = (path: string): Point => graph.node(path) as Point;
  const getNodeAnchor = (path: string, sign: number): Point => getBorderPoint(getCentre(path), sign, direction);
  const getCorner = ({ x, y }: Point): Point => ({ x: x - NODE_SIZE.width / 2, y: y - NODE_SIZE.height / 2 });
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  return {
    width,
    height,
    corners: new Map(nodes.map(({ path }) => [path, getCorner(getCentre(path))])),
    edges: links.map(({ from, to }) => {
      // dagre's points alternate between the gaps and the ranks. Those in the ranks route the edge around other nodes.
      const { points } = graph.edge(from, to) as { points: Point[] };
      const waypoints = points.slice(1, -1).filter((_, index) => index % 2 === 1);
      const crossings = waypoints.map((waypoint) => [-1, 1].map((sign) => getBorderPoint(waypoint, sign, direction)));
      return {
        from,
        to,
        curve: buildCurvePath([getNodeAnchor(from, 1), ...crossings.flat(), getNodeAnchor(to, -1)], direction),
      };
    }),
  };
}

function getBorderPoint({ x, y }: Point, sign: number, direction: Direction): Point {
  return direction === 'LR' ? { x: x + (sign * NODE_SIZE.width) / 2, y } : { x, y: y + (sign * NODE_SIZE.height) / 2 };
}

function buildCurvePath(points: Point[], direction: Direction): string {
  const parts = points.map(({ x, y }, index) => {
    const previous = points[index - 1];
    if (!previous) return `M${x},${y}`;
    const [midX, midY] = [(previous.x + x) / 2, (previous.y + y) / 2];
    return direction === 'LR'
      ? `C${midX},${previous.y} ${midX},${y} ${x},${y}`
      : `C${previous.x},${midY} ${x},${midY} ${x},${y}`;
  });
  return parts.join(' ');
}
