// The list of what a run has to do: a plan's tasks, or a phase's plans.
import type { VNode } from 'preact';
import { formatCost } from '../../util/format';
import { Button } from '../components/button';
import { Section } from '../components/layout';
import { getStatusLabel, StatusIcon } from '../components/status';
import { Reason } from '../components/text';
import type { PlanRow, RunView } from '../protocol/views';
import { describeProgress } from './figures';
import { revealIteration } from './reveal';

export function Tasks({ tasks }: { tasks: RunView['tasks'] }): VNode {
  return (
    <Section title="Tasks">
      <ol class="rows">
        {tasks.map(({ name, state, reason, provenBy, iteration }) => (
          <li>
            <StatusIcon status={state} />
            <div class="grow">
              {iteration === null ? (
                name
              ) : (
                <Button variant="link" onPress={() => revealIteration(iteration)}>
                  {name}
                </Button>
              )}
              {provenBy && (
                <div class="muted">
                  <code class="code-span">{provenBy}</code> fails without the change, and passes with it.
                </div>
              )}
              {state !== 'verified' && state !== 'proven' && reason && (
                <div class="muted">
                  <Reason text={reason} />
                </div>
              )}
            </div>
            <span class="facts">{getStatusLabel(state)}</span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Plans({ plans, title: heading }: { plans: PlanRow[]; title: string }): VNode {
  return (
    <Section title={heading}>
      <ol class="rows">
        {plans.map(({ runId, label, title, state, stateTerm, reason, costUsd, tally, hasChanges }) => (
          <li key={runId}>
            <StatusIcon status={state} />
            <div class="grow">
              <Button variant="link" onPress={{ type: 'show', what: 'run', runId }}>
                {`${label} ${title}`}
              </Button>
              <div class="muted">
                {[
                  getStatusLabel(state, stateTerm),
                  describeProgress(tally),
                  ['queued', 'limited'].includes(state) && reason,
                ]
                  .filter(Boolean)
                  .join(' · ')}
              </div>
            </div>
            {costUsd !== null && <span class="facts">{formatCost(costUsd)}</span>}
            <span class="row-action">
              {hasChanges && (
                <Button
                  variant="quiet"
                  icon="diff-multiple"
                  label={`Changes of ${label}`}
                  onPress={{ type: 'changes', runId }}
                >
                  Changes
                </Button>
              )}
            </span>
          </li>
        ))}
      </ol>
    </Section>
  );
}
