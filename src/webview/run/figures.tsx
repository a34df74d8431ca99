import type { ComponentChildren, VNode } from 'preact';
import { formatCost, formatDuration, pluralize } from '../../util/format';
import { countAccepted, describeTally, type Tally } from '../protocol/tally';
import type { RunView } from '../protocol/views';

/** What finished, what was proven, what it cost and how long it took. */
export function Figures({ view }: { view: RunView }): VNode {
  const { tally, plans, costUsd, iterations, maxIterations, verification } = view;
  const finishedPlans = plans.filter(({ state }) => state === 'done' || state === 'merged').length;
  const tasks = `${countAccepted(tally)} of ${pluralize(tally.total, 'task')}`;
  const otherCounts = [
    describeTally({ ...tally, proven: 0 }),
    verification && `phase: ${verification.replaceAll('_', ' ')}`,
  ].filter(Boolean);
  return (
    <dl class="figures">
      {tally.total > 0 && (
        <>
          <Figure
            name="Finished"
            value={
              plans.length
                ? `${finishedPlans} of ${pluralize(plans.length, view.runKind === 'milestone' ? 'phase' : 'plan')}`
                : tasks
            }
          >
            <TallyBar tally={tally} />
          </Figure>
          <Figure name="Verified by tests" value={pluralize(tally.proven, 'task')}>
            {otherCounts.join(', ') || (tally.proven > 0 ? 'failing before, passing after' : 'nothing yet')}
          </Figure>
        </>
      )}
      <Figure name="Cost" value={costUsd === null ? '–' : formatCost(costUsd)}>
        {costUsd === null ? 'none reported' : 'as reported'}
      </Figure>
      <Figure name="Agent time" value={view.workedMs ? formatDuration(view.workedMs) : '–'}>
        {pluralize(iterations, 'iteration') + (maxIterations ? ` of at most ${maxIterations}` : '')}
      </Figure>
    </dl>
  );
}

function Figure({ name, value, children }: { name: string; value: string; children: ComponentChildren }): VNode {
  return (
    <div class="card">
      <dt>{name}</dt>
      <dd class="figure">{value}</dd>
      <dd class="muted">{children}</dd>
    </div>
  );
}

export function describeProgress(tally: Tally): string {
  const counts = describeTally(tally);
  return `${countAccepted(tally)}/${pluralize(tally.total, 'task')}${counts && `: ${counts}`}`;
}

export function TallyBar({ tally }: { tally: Tally }): VNode {
  const getWidthStyle = (count: number): { width: string } => ({ width: `${(100 * count) / (tally.total || 1)}%` });
  return (
    <span class="tally-bar" role="img" aria-label={describeProgress(tally)} title={describeProgress(tally)}>
      <span class="good" style={getWidthStyle(tally.proven + tally.verified + tally.approved)} />
      <span class="warn" style={getWidthStyle(tally.unverified + tally.deferred)} />
    </span>
  );
}
