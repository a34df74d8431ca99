import type { VNode } from 'preact';
import { pluralize } from '../../util/format';
import { Button } from '../components/button';
import { Callout, Warnings } from '../components/callout';
import { Controls } from '../components/controls';
import { Header, Section } from '../components/layout';
import { Badge, getStatusLabel, StatusIcon } from '../components/status';
import { Reason } from '../components/text';
import { Time } from '../components/time';
import type { ReviewView } from '../protocol/review';
import { TallyBar } from '../run/figures';
import { Blockers } from './blockers';
import { ChangeRequests } from './change-requests';
import { ChangedFiles } from './changed-files';
import { CompletedWork } from './completed-work';
import { Criteria } from './criteria';
import { EvidenceText } from './evidence-text';
import { Items } from './items';
import { Jobs } from './jobs';
import { Mutants } from './mutants';
import { PullRequest } from './pull-request';
import { TimelineChart } from './timeline-chart';

export function ReviewPanel({ view }: { view: ReviewView }): VNode {
  const { blockers, items, work, timeline } = view;
  const hasQuestions = blockers.length > 0 || items.some(({ state }) => state === 'open');
  const context = [
    <Badge status={view.state} doneTerm={view.stateTerm} />,
    <Button variant="link" label={`Show run ${view.title}`} onPress={{ type: 'show', what: 'run' }}>
      {view.title}
    </Button>,
    `${view.branch} → ${view.originBranch}`,
    <>
      started <Time at={timeline.from} />
    </>,
    view.durationAndCost,
  ];
  return (
    <>
      <div class="review-content">
        <Header context={context} title={view.headline} />
        <Warnings texts={view.warnings} />
        {view.childRuns.length > 0 && <ChildRuns childRuns={view.childRuns} />}
        {view.criteria.length > 0 && <Criteria criteria={view.criteria} isCompact={hasQuestions} />}
        {blockers.length > 0 && <Blockers blockers={blockers} />}
        {items.length > 0 && <Items view={view} />}
        {view.codeWarnings.length > 0 && (
          <Section title="Warnings about the code">
            {view.codeWarnings.map(({ title, texts }) => (
              <Callout tone="warn" icon="warning" title={title}>
                <ul class="warning-list">
                  {texts.map((text) => (
                    <li>
                      <EvidenceText text={text} />
                    </li>
                  ))}
                </ul>
              </Callout>
            ))}
          </Section>
        )}
        {view.files.length > 0 && <ChangedFiles files={view.files} />}
        {view.mutation && <Mutants {...view.mutation} />}
        {view.changeRequests.length > 0 && <ChangeRequests changeRequests={view.changeRequests} />}
        {work.length > 0 && <CompletedWork work={work} />}
        {timeline.to > timeline.from && (
          <Section title="Timeline">
            <TimelineChart timeline={timeline} />
          </Section>
        )}
        {view.jobs.length > 0 && <Jobs jobs={view.jobs} />}
        {view.pullRequest && <PullRequest {...view.pullRequest} />}
      </div>
      <Delivery view={view} />
    </>
  );
}

function ChildRuns({ childRuns }: Pick<ReviewView, 'childRuns'>): VNode {
  return (
    <ol class="parts" aria-label="Progress">
      {childRuns.map(({ runId, label, title, state, tally, detail, unmetCount }) => (
        <li key={runId}>
          <TallyBar tally={tally} />
          <div class="part-name">
            <StatusIcon status={unmetCount ? 'failed' : state} />
            <Button
              variant="link"
              label={`${label}: ${title}. ${getStatusLabel(state)}`}
              onPress={{ type: 'show', what: 'run', runId }}
            >
              {title}
            </Button>
          </div>
          <div class="muted part-detail">{`${label} · ${unmetCount ? `${unmetCount} not met` : detail}`}</div>
        </li>
      ))}
    </ol>
  );
}

function Delivery({ view }: { view: ReviewView }): VNode {
  const isReviewed = view.items.every(({ state }) => state === 'passed' || state === 'skipped');
  return (
    <section class="answer-bar toolbar delivery" aria-label="Delivery">
      <Controls
        controls={view.controls}
        isQuiet={!isReviewed || view.criteria.some(({ status }) => status === 'unmet') || view.draftCount > 0}
      />
      {view.hasWorktree && (
        <Button icon="empty-window" onPress={{ type: 'show', what: 'worktree' }}>
          Open Worktree
        </Button>
      )}
      <span class="merge-summary" role="status">
        {view.draftCount > 0 && (
          <strong>{`${pluralize(view.draftCount, 'draft comment')} to submit with Request Changes. `}</strong>
        )}
        <Reason text={view.mergeSummary} />
      </span>
    </section>
  );
}
