import type { VNode } from 'preact';
import { pluralize } from '../../util/format';
import { BlockerCallouts } from '../components/blocker-callouts';
import { Button } from '../components/button';
import { Callout, Warnings } from '../components/callout';
import { Controls } from '../components/controls';
import { Header, Section } from '../components/layout';
import { WebLink } from '../components/links';
import { Badge } from '../components/status';
import { Reason } from '../components/text';
import { Time } from '../components/time';
import type { RunView } from '../protocol/views';
import { Checks } from './checks';
import { Figures } from './figures';
import { NoteForm } from './note-form';
import { Timeline } from './timeline';
import { Plans, Tasks } from './work';

export function RunPanel({ view }: { view: RunView }): VNode {
  const { issue, pullRequest, parent, blockers } = view;
  const context = [
    <span role="status">
      <Badge status={view.state} doneTerm={view.stateTerm} />
    </span>,
    issue ? (
      <WebLink url={issue.url}>Issue #{issue.number}</WebLink>
    ) : view.runKind === 'plan' ? (
      `Plan ${view.label}`
    ) : (
      view.runKind !== 'prp' && view.label
    ),
    pullRequest && <WebLink url={pullRequest.url}>Pull request #{pullRequest.number}</WebLink>,
    view.jobUrl && <WebLink url={view.jobUrl}>Job on GitHub Actions</WebLink>,
    parent && (
      <Button variant="link" onPress={{ type: 'show', what: 'run', runId: parent.runId }}>
        {`Part of ${parent.label}`}
      </Button>
    ),
    parent ? view.branch : `${view.branch} → ${view.originBranch}`,
  ];
  return (
    <>
      <Header context={context} title={view.title}>
        {view.reason && blockers.length === 0 && (
          <p class="reason">
            <Reason text={view.reason} />
          </p>
        )}
        {view.limitedUntil !== null && (
          <p class="reason">
            It resumes automatically at <Time at={view.limitedUntil} />.
          </p>
        )}
        <Toolbar view={view} />
      </Header>
      <div aria-live="polite">
        <BlockerCallouts blockers={blockers} />
        {view.openItemCount > 0 && (
          <Callout
            tone="warn"
            icon="checklist"
            title={`${pluralize(view.openItemCount, 'thing')} to check`}
            action={
              <Button variant="primary" onPress={{ type: 'show', what: 'review' }}>
                Show Review
              </Button>
            }
          />
        )}
        <Warnings texts={view.warnings} />
      </div>
      <Figures view={view} />
      {view.plans.length > 0 && <Plans plans={view.plans} title={view.runKind === 'milestone' ? 'Phases' : 'Plans'} />}
      {view.tasks.length > 0 && <Tasks tasks={view.tasks} />}
      {view.mergeChecks.length > 0 && (
        <Section title="Checks on the merge">
          <Checks name="merge" checks={view.mergeChecks} />
        </Section>
      )}
      {view.redAtBase.length > 0 && (
        <Section title="Already failing before this run">
          <Checks name="base" checks={view.redAtBase} />
        </Section>
      )}
      <Section title="Timeline">
        {view.canAddNote && <NoteForm />}
        <Timeline view={view} />
      </Section>
    </>
  );
}

function Toolbar({ view }: { view: RunView }): VNode {
  const renderShowButton = (
    panel: 'graph' | 'artifacts' | 'log' | 'worktree' | 'review',
    icon: string,
    title: string,
  ): VNode => (
    <Button variant="quiet" icon={icon} onPress={{ type: 'show', what: panel }}>
      {title}
    </Button>
  );
  return (
    <div class="toolbar">
      <Controls controls={view.controls} starts={view.runKind} isQuiet={view.openItemCount > 0} />
      {view.hasChanges && (
        <Button icon="diff-multiple" onPress={{ type: 'changes' }}>
          All Changes
        </Button>
      )}
      <span class="grow" />
      {view.planPath && (
        <Button variant="quiet" icon="go-to-file" onPress={{ type: 'open-plan', path: view.planPath }}>
          Plan
        </Button>
      )}
      {view.hasReview && renderShowButton('review', 'checklist', 'Review')}
      {view.hasGraph && renderShowButton('graph', 'type-hierarchy-sub', 'Graph')}
      {view.runKind === 'prp' && renderShowButton('artifacts', 'book', 'Artifacts')}
      {renderShowButton('log', 'output', 'Log')}
      {view.hasWorktree && renderShowButton('worktree', 'empty-window', 'Worktree')}
    </div>
  );
}
