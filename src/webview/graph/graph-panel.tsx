import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { formatList, pluralize } from '../../util/format';
import { BlockerCallouts } from '../components/blocker-callouts';
import { Button } from '../components/button';
import { Callout, Warnings } from '../components/callout';
import { Controls } from '../components/controls';
import { Header, Scroller } from '../components/layout';
import { Badge, getStatusTone } from '../components/status';
import type { GraphNode, GraphView } from '../protocol/views';
import { computeGraphLayout, type GraphLayout, NODE_SIZE } from './layout';

const PAGE_MARGINS = 48;

export function GraphPanel({ view }: { view: GraphView }): VNode {
  const { nodes, criticalPath } = view;
  const availableWidth = useAvailableWidth();
  const shape = JSON.stringify(nodes.map(({ path, dependencies }) => [path, dependencies]));
  const layout = useMemo(() => computeGraphLayout(nodes, availableWidth), [shape, availableWidth]);
  const getNodeId = (path: string): string => nodes.find((node) => node.path === path)?.id ?? path;
  const noun = view.of === 'milestone' ? 'phase' : 'plan';
  const finishedCount = nodes.filter(({ state }) => state === 'done' || state === 'merged').length;
  const { openItemCount = 0, failingChecks = [] } = view.review ?? {};
  const reviewNeeds = [
    ...(openItemCount ? [`${pluralize(openItemCount, 'thing')} to check`] : []),
    ...(failingChecks.length ? [`Failing on the pull request: ${formatList(failingChecks, 5)}`] : []),
  ];

  return (
    <>
      <Header
        context={[view.label, `${finishedCount} of ${pluralize(nodes.length, noun)} finished`]}
        title={view.title}
      >
        <div class="toolbar">
          <Controls controls={view.controls} starts={view.of} isQuiet={reviewNeeds.length > 0} />
          {view.review && (
            <Button
              variant={reviewNeeds.length ? 'primary' : 'secondary'}
              icon="checklist"
              onPress={{ type: 'show', what: 'review' }}
            >
              Show Review
            </Button>
          )}
          {view.runId && (
            <Button icon="pulse" onPress={{ type: 'show', what: 'run' }}>
              Show Run
            </Button>
          )}
        </div>
      </Header>
      <div aria-live="polite">
        {view.pullNotice && <Callout tone="live" icon="repo-pull" children={view.pullNotice} />}
        <Warnings texts={reviewNeeds} />
        <BlockerCallouts blockers={view.blockers} />
      </div>
      {criticalPath.length > 0 && (
        <p class="legend">
          <strong>Critical path: {criticalPath.map(getNodeId).join(' → ')}</strong>{' '}
          <span class="muted">the longest chain of tasks still to do</span>
        </p>
      )}
      <Scroller class="graph">
        <div class="canvas" style={{ width: `${layout.width}px`, height: `${layout.height}px` }}>
          <Edges layout={layout} criticalPath={criticalPath} />
          <ul aria-label={noun === 'phase' ? 'Phases' : 'Plans'}>
            {nodes.map((node) => (
              <Node
                key={node.path}
                node={node}
                isPhase={noun === 'phase'}
                corner={layout.corners.get(node.path)}
                dependencyIds={node.dependencies.map(getNodeId)}
                isCritical={criticalPath.includes(node.path)}
              />
            ))}
          </ul>
        </div>
      </Scroller>
    </>
  );
}

function useAvailableWidth(): number {
  const measureWidth = (): number => document.documentElement.clientWidth - PAGE_MARGINS;
  const [availableWidth, setAvailableWidth] = useState(measureWidth);
  useEffect(() => {
    const handleResize = (): void => setAvailableWidth(measureWidth());
    window.addEventListener('resize', handleResize);
    return () => window.removeEventListener('resize', handleResize);
  }, []);
  return availableWidth;
}

function Edges({ layout, criticalPath }: { layout: GraphLayout; criticalPath: string[] }): VNode {
  const getEdgeVariant = (from: string, to: string): string =>
    criticalPath[criticalPath.indexOf(to) - 1] === from ? 'critical' : 'plain';
  return (
    <svg width={layout.width} height={layout.height} aria-hidden="true">
      {['plain', 'critical'].map((variant) => (
        <g class={variant}>
          <marker
            id={variant}
            markerUnits="userSpaceOnUse"
            markerWidth="9"
            markerHeight="10"
            refX="8"
            refY="5"
            orient="auto"
          >
            <polygon points="0,0 9,5 0,10" />
          </marker>
          {layout.edges.map(
            ({ from, to, curve }) =>
              getEdgeVariant(from, to) === variant && <path d={curve} marker-end={`url(#${variant})`} />,
          )}
        </g>
      ))}
    </svg>
  );
}

interface NodeProps {
  node: GraphNode;
  corner: { x: number; y: number } | undefined;
  dependencyIds: string[];
  isCritical: boolean;
  isPhase: boolean;
}

function Node({ node, corner, dependencyIds, isCritical, isPhase }: NodeProps): VNode {
  const { id, path, title, state, detail, runId } = node;
  const position = {
    left: `${corner?.x}px`,
    top: `${corner?.y}px`,
    width: `${NODE_SIZE.width}px`,
    height: `${NODE_SIZE.height}px`,
  };
  const panel = state === 'waiting' ? 'gate' : 'run';
  return (
    <li class={`node ${getStatusTone(state)}${isCritical ? ' critical' : ''}`} style={position}>
      <div class="node-title" title={title}>
        <Button
          variant="link"
          label={isPhase ? `Open ${id}` : `Open plan ${id}`}
          onPress={isPhase ? { type: 'open-phase', folder: path } : { type: 'open-plan', path }}
        >
          {id}
        </Button>{' '}
        {title}
      </div>
      <Badge status={state} doneTerm={node.stateTerm} />
      <div class="node-foot">
        <span class="muted grow" title={detail}>
          {detail}
        </span>
        {runId && (
          <Button variant="link" label={`Show ${panel} of ${id}`} onPress={{ type: 'show', what: panel, runId }}>
            Show {panel}
          </Button>
        )}
      </div>
      <span class="unseen">
        {dependencyIds.length > 0 && `Depends on ${dependencyIds.join(', ')}. `}
        {isCritical && 'On the critical path.'}
      </span>
    </li>
  );
}
