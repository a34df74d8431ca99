// The completed work, with unproven changes first.
import type { VNode } from 'preact';
import { formatCost, pluralize } from '../../util/format';
import { Attachments } from '../components/attachments';
import { Button } from '../components/button';
import { Fold, Section } from '../components/layout';
import { getStatusLabel, Icon, StatusIcon } from '../components/status';
import { Reason } from '../components/text';
import type { ChangeView, WorkView } from '../protocol/review';
import { describeTally } from '../protocol/tally';

/** A longer list starts collapsed, so that it does not push the rest of the page out of view. */
const MAX_EXPANDED_CHANGES = 8;

const formatCount = (items: unknown[], noun: string): string | false =>
  items.length > 0 && pluralize(items.length, noun);

export function CompletedWork({ work }: { work: WorkView[] }): VNode {
  const unproven = work
    .flatMap((owner) => [...owner.tasks, ...owner.repairs].map((change) => ({ owner, change })))
    .filter(({ change }) => change.iteration !== null && !change.provenBy)
    .sort((a, b) => Number(a.change.state === 'verified') - Number(b.change.state === 'verified'));
  const summary = (
    <>
      <strong>{pluralize(unproven.length, 'change')} with no proof</strong>
      <span class="grow muted">No check has been seen to fail without {unproven.length === 1 ? 'it' : 'them'}</span>
    </>
  );
  return (
    <Section title="Completed work">
      {unproven.length > 0 && (
        <div class="completed-work unproven">
          <Fold name="unproven" startsOpen={unproven.length <= MAX_EXPANDED_CHANGES} summary={summary}>
            <ul class="changes">
              {unproven.map(({ owner, change }) => (
                <Change change={change} owner={owner} showsOwner />
              ))}
            </ul>
          </Fold>
        </div>
      )}
      <div class="completed-work">
        {work.map((runWork) => (
          <div key={runWork.runId} class={runWork.isGroup ? 'group' : 'member'}>
            <Work work={runWork} startsOpen={work.length === 1} />
          </div>
        ))}
      </div>
    </Section>
  );
}

function Work({ work, startsOpen }: { work: WorkView; startsOpen: boolean }): VNode {
  const { runId, label, title, tasks, repairs, deviations, decisions, attachments, failedAttempts, costUsd } = work;
  const facts = [
    !work.isIntegrated && 'not merged',
    formatCount(deviations, 'deviation'),
    formatCount(decisions, 'decision'),
    formatCount(repairs, 'repair'),
    formatCount(failedAttempts, 'failed attempt'),
    formatCount(attachments, 'attachment'),
    describeTally(work.tally),
  ];
  const summary = (
    <>
      <span class="work-label">{label}</span>
      <span class="work-title">{title}</span>
      <span class="facts">{facts.filter(Boolean).join(' · ')}</span>
      <span class="facts cost">{costUsd !== null && formatCost(costUsd)}</span>
    </>
  );
  if (![tasks, repairs, deviations, decisions, failedAttempts].flat().length)
    return <div class="twistie plain">{summary}</div>;
  return (
    <Fold name={`work:${runId}`} startsOpen={startsOpen} summary={summary}>
      <ul class="changes">
        {[...tasks, ...repairs].map((change) => (
          <Change change={change} owner={work} />
        ))}
        {failedAttempts.map(({ iteration, name, reason, hasChanges }) => (
          <Change
            change={{
              name,
              state: 'failed',
              provenBy: null,
              reason,
              by: `iteration ${iteration}`,
              iteration: hasChanges ? iteration : null,
            }}
            owner={work}
          />
        ))}
        {deviations.map((text) => (
          <NoteRow icon="git-compare" kind="Deviation" text={text} />
        ))}
        {decisions.map((text) => (
          <NoteRow icon="law" kind="Decision" text={text} />
        ))}
      </ul>
      <Attachments attachments={attachments} />
    </Fold>
  );
}

function Change({ change, owner, showsOwner }: { change: ChangeView; owner: WorkView; showsOwner?: boolean }): VNode {
  const { name, state, provenBy, reason, by, iteration } = change;
  return (
    <li>
      <StatusIcon status={state} />
      <div class="grow">
        {showsOwner && <span class="work-label">{owner.label}</span>} {name}
        <div class="muted">
          {getStatusLabel(state)}
          {provenBy ? ': ' : reason && '. '}
          {provenBy ? <code class="code-span">{provenBy}</code> : <Reason text={reason} />}
        </div>
      </div>
      <span class="facts">{by}</span>
      {iteration !== null && (
        <Button
          variant="quiet"
          icon="diff"
          label={`Diff of ${name}`}
          onPress={{ type: 'changes', runId: owner.runId, iteration }}
        >
          Diff
        </Button>
      )}
    </li>
  );
}

function NoteRow({ icon, kind, text }: { icon: string; kind: string; text: string }): VNode {
  return (
    <li>
      <Icon name={icon} tone="idle" />
      <div class="grow">
        <span class="muted">{kind}:</span> <Reason text={text} />
      </div>
    </li>
  );
}
