import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { Button } from '../components/button';
import { Callout } from '../components/callout';
import { Header } from '../components/layout';
import { WebLink } from '../components/links';
import { Badge, getStatusLabel, StatusIcon } from '../components/status';
import { DocumentBody } from '../markdown/markdown';
import { PlanSummary, Recommendation } from '../markdown/plan-summary';
import type { ArtifactsView, DocumentView, StageRow } from '../protocol/views';
import { usePersistedState } from '../state/hooks';

type StageName = StageRow['name'];

const TITLES: Record<StageName, string> = {
  investigate: 'Investigate',
  plan: 'Plan',
  implement: 'Implement',
  pr: 'Pull request',
  review: 'Review',
  other: 'Other',
};

const EMPTY_STAGE_TEXT: Record<StageRow['status'], string> = {
  pending: 'This stage has not started.',
  running: 'This stage is under way. What it writes will appear here.',
  waiting: 'This stage waits at a gate.',
  halted: 'This stage has not finished. The Run panel says why.',
  done: 'This stage left no document.',
  absent: 'There is nothing from this stage.',
};

export function ArtifactsPanel({ view }: { view: ArtifactsView }): VNode {
  const { stages, state, issue, pullRequest } = view;
  const [selectedName, setSelectedName] = usePersistedState<string>('stage', '');
  const latest = stages.findLast(({ name, documents }) => documents.length > 0 && name !== 'other');
  const fallback = latest ?? stages.find(({ documents }) => documents.length > 0) ?? stages[0];
  const stage = stages.find(({ name }) => name === selectedName) ?? fallback;
  // Pin the first stage that has a document, so that a later stage does not replace it on screen.
  useLayoutEffect(() => {
    if (!selectedName && latest) setSelectedName(latest.name);
  });

  const context = [
    state ? <Badge status={state} /> : view.label,
    state && (
      <Button variant="link" label={`Show run ${view.label}`} onPress={{ type: 'show', what: 'run' }}>
        {`Run ${view.label}`}
      </Button>
    ),
    issue && <WebLink url={issue.url}>Issue #{issue.number}</WebLink>,
    pullRequest && <WebLink url={pullRequest.url}>Pull request #{pullRequest.number}</WebLink>,
  ];
  const review = (
    <Button variant="primary" onPress={{ type: 'show', what: 'gate' }}>
      Review Gate
    </Button>
  );
  return (
    <>
      <Header context={context} title={view.title} />
      {state === 'waiting' && <Callout tone="warn" icon="bell-dot" title="A gate waits for you" action={review} />}
      {view.unreadable.map((path) => (
        <Callout tone="warn" icon="warning" title={`${path} cannot be shown`}>
          It is missing, is over 2 MB, or is not a Markdown file under this project’s .claude/PRPs/.
        </Callout>
      ))}
      <Stepper stages={stages} selected={stage?.name} select={setSelectedName} />
      {stage && (
        <div role="tabpanel" id="stage" aria-labelledby={`tab-${stage.name}`}>
          {stage.documents.map((document) => (
            <Artifact key={document.path} document={document} isPlan={stage.name === 'plan'} pageTitle={view.title} />
          ))}
          {stage.name === 'pr' && pullRequest ? (
            <Callout tone="live" icon="git-pull-request" title={`Pull request #${pullRequest.number}`}>
              <WebLink url={pullRequest.url}>{pullRequest.url}</WebLink>
            </Callout>
          ) : (
            stage.documents.length === 0 && <p class="empty">{EMPTY_STAGE_TEXT[stage.status]}</p>
          )}
        </div>
      )}
    </>
  );
}

interface ArtifactProps {
  document: DocumentView;
  isPlan: boolean;
  pageTitle: string;
}

function Artifact({ document, isPlan, pageTitle }: ArtifactProps): VNode {
  const { path, title, tasks, openable } = document;
  return (
    <article class="artifact">
      <div class="artifact-head">
        <div class="grow">
          <h2 class={title === pageTitle ? 'unseen' : ''}>{title}</h2>
          <span class="muted path">{path}</span>
        </div>
        {openable.includes(path) && (
          <Button variant="quiet" icon="go-to-file" onPress={{ type: 'open-file', path }}>
            Open Source
          </Button>
        )}
      </div>
      <Recommendation document={document} />
      {isPlan && tasks.length > 0 && <PlanSummary document={document} />}
      <DocumentBody document={document} />
    </article>
  );
}

interface StepperProps {
  stages: StageRow[];
  selected: StageName | undefined;
  select: (name: StageName) => void;
}

/** The stages as tabs: one tab stop, and the arrow keys move between them. */
function Stepper({ stages, selected, select }: StepperProps): VNode {
  const handleKeyDown = (event: KeyboardEvent): void => {
    const index = stages.findIndex(({ name }) => name === selected);
    const nextIndex = { ArrowLeft: index - 1, ArrowRight: (index + 1) % stages.length, Home: 0, End: -1 }[event.key];
    const next = nextIndex === undefined ? undefined : stages.at(nextIndex);
    if (!next) return;
    event.preventDefault();
    select(next.name);
    document.getElementById(`tab-${next.name}`)?.focus();
  };
  return (
    <div class="stepper" role="tablist" aria-label="Stages" onKeyDown={handleKeyDown}>
      {stages.map(({ name, status }) => (
        <button
          key={name}
          type="button"
          role="tab"
          id={`tab-${name}`}
          aria-controls="stage"
          aria-selected={name === selected}
          tabIndex={name === selected ? 0 : -1}
          onClick={() => select(name)}
        >
          <StatusIcon status={status} />
          <span class="step-title">{TITLES[name]}</span> <span class="step-status muted">{getStatusLabel(status)}</span>
        </button>
      ))}
    </div>
  );
}
