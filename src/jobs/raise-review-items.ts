// A question that does not block work becomes a review item, and the run continues.
import { listHumanChecks } from '../plans/formats/gsd/plan/human-checks';
import { listRunWithDescendants, type RunContext, type RunReader, type RunWriter } from '../run-context/context';
import type { Outcome } from '../run-context/halt';
import type { QuestionSpec } from '../runs/model/events';
import type { Iteration, Run, TaskProgress } from '../runs/model/model';
import { isAccepted } from '../runs/model/queries';
import { listRunItems } from '../runs/model/questions';
import { listUnsettledItems } from '../runs/model/review-items';
import { findRootRun } from '../runs/model/tree';
import { formatFinishedReason } from '../runs/report/describe';
import { formatList, pluralize, toSingleLine } from '../util/format';
import { buildCorrectionQuestion, findCorrectionStatus } from '../verification/corrections';
import { prependAgentReason } from './agent-report';
import { addAttachments } from './attachments';

export function shouldDeferReview({ run, config, services }: RunReader): boolean {
  const root = findRootRun(run, services.getRun);
  const defaultMode = root.milestone || root.phase?.queue ? 'later' : 'now';
  // A lifecycle has gates of its own.
  return root.kind !== 'prp' && (root.options.review ?? config.loop.review ?? defaultMode) === 'later';
}

/** Idempotent: an item is identified by its kind and revision, so raising it again after a crash does nothing. */
export function raiseItem(ctx: RunWriter, item: QuestionSpec): void {
  const isRaised = listRunItems(ctx.run).some(({ kind, revision }) => kind === item.kind && revision === item.revision);
  if (!isRaised) ctx.record({ type: 'item-raised', item: addAttachments(ctx, item) });
}

function buildIterationItems(
  run: Run,
  { number, title, task, from, commit, judgement, agent }: Iteration,
): QuestionSpec[] {
  const commonFields = { task: task ?? undefined, diff: { from, to: commit ?? from }, reason: '' };
  const spec = task === null ? undefined : run.spec.tasks[task];
  const checks = (spec ? listHumanChecks(spec) : []).map((body, index): QuestionSpec => ({
    ...commonFields,
    kind: 'human-check',
    revision: `${number}-${index}`,
    title: toSingleLine(body, 120),
    sections: [
      { title: 'What was built', body: title },
      { title: 'How to check it', body },
    ],
  }));
  const findings = judgement?.kept;
  const reason = prependAgentReason(
    { agent },
    'Two agents in a row did this, and no check fails, so the work was kept.',
  );
  return findings
    ? [
        {
          ...commonFields,
          kind: 'held',
          revision: String(number),
          title: `Flagged: ${toSingleLine(formatList(findings, 3))}`,
          reason,
          findings,
        },
        ...checks,
      ]
    : checks;
}

const findAcceptedIteration = ({ iterations }: Run, index: number): Iteration | undefined =>
  iterations.findLast((iteration) => iteration.task === index && iteration.commit && !iteration.rewound);

export function buildUnverifiedItem(run: Run, task: TaskProgress, index: number): QuestionSpec {
  return {
    kind: 'unverified',
    revision: `${index}-${task.commit}`,
    title: `Not verified: ${toSingleLine(task.name)}`,
    reason: task.reason,
    task: index,
    diff: { from: findAcceptedIteration(run, index)?.from ?? run.base, to: task.commit ?? run.head },
  };
}

/** Returns the review item for an unverified task, or null if another item already covers it. */
function findUnverifiedTaskItem(ctx: RunReader, task: TaskProgress, index: number): QuestionSpec | null {
  if (task.state !== 'unverified' || findAcceptedIteration(ctx.run, index)?.judgement?.kept) return null;
  if (task.isAcceptedByUser) return null;
  const { correction } = task;
  const item = buildUnverifiedItem(ctx.run, task, index);
  if (!correction) return item;
  const reason = "Reporting an issue refuses the correction: the repair must then make the plan's command pass.";
  return findCorrectionStatus(ctx, correction.key) ? null : { ...item, ...buildCorrectionQuestion(correction), reason };
}

/** Raises the review items implied by the journals of the run and its members. */
export function raiseItems(ctx: RunContext): void {
  if (!shouldDeferReview(ctx)) return;
  for (const { id, state } of listRunWithDescendants(ctx)) {
    const member = ctx.services.getContext(id);
    const { run } = member;
    if (state === 'merged') continue;
    for (const iteration of run.iterations.filter(({ commit, rewound }) => commit && !rewound)) {
      for (const item of buildIterationItems(run, iteration)) raiseItem(member, item);
    }
    // A later task may yet turn an earlier one's checks green.
    for (const [index, task] of run.tasks.every(isAccepted) ? run.tasks.entries() : []) {
      const unverifiedTaskItem = findUnverifiedTaskItem(member, task, index);
      if (unverifiedTaskItem) raiseItem(member, unverifiedTaskItem);
    }
  }
}

/** Returns the `waiting` outcome of a finished run that has unsettled items, or null if it has none. */
export function findPendingReviewOutcome({ run, services }: RunReader): Outcome | null {
  const open = listUnsettledItems(run, services.getRun).length;
  if (!open) return null;
  return {
    state: 'waiting',
    code: 'review',
    reason: `${formatFinishedReason(run, services.getRun)} ${pluralize(open, 'thing')} to check.`,
  };
}
