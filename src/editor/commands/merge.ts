import { loadConfig } from '../../config/load';
import { STRATEGIES, type Strategy } from '../../config/strategies';
import { findLatestMergePoint } from '../../delivery/merge/merge-point';
import type { RunSummary } from '../../runs/model/model';
import { isClosed, isInReview } from '../../runs/model/queries';
import { listUnsettledItems } from '../../runs/model/review-items';
import { filterPartialMerges } from '../../runs/model/tree';
import type { RequestOf } from '../../runs/policy/requests';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { buildEarlyMergeDialog } from '../state/dialogs';
import { formatRunName, formatRunTitle } from '../state/labels';
import { getRunFinder } from '../state/lookups';
import { formatUnverifiedWarning, listReviewWarnings, listWorkWarnings } from '../state/merge-warnings';
import { listRunOffers } from '../state/offers';
import { listProjectChildRuns } from '../state/project-state';
import type { ReviewStore } from '../state/review-store';
import { executeCommand } from '../ui/execute';
import { requireConfirmation, runWithSpinner, showNotification } from '../ui/messages';
import { pickItem } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { saveWorktreeEdits } from './open-worktrees';
import { requireClient, sendRequest, waitForOutcome } from './send';

/**
 * Requests the merge and waits for the outcome of `run`, or of the partial merge split off it. Stop Loop ends the wait.
 */
async function requestMerge(
  project: Project,
  run: RunSummary,
  mergeOptions: Omit<RequestOf<'merge'>, 'type' | 'run'>,
): Promise<RunSummary | null> {
  return runWithSpinner(`Merging ${formatRunName(run)} into ${run.origin.branch}`, async () => {
    // The reply's messages are not shown, as they only repeat the dialogs and the outcome.
    const reply = await (await requireClient(project)).send({ type: 'merge', run: run.id, ...mergeOptions });
    return waitForOutcome(project, reply.runs[0] ?? run.id);
  });
}

const STRATEGY_PICKS: Record<Strategy, { label: string; detail: string }> = {
  merge: { label: 'Merge', detail: "One merge commit, with the run's commits behind it" },
  squash: { label: 'Squash', detail: 'All of the work as one commit' },
  rebase: { label: 'Rebase', detail: "Each of the run's commits, replayed on your branch" },
};

const chooseRunToMerge = (chooser: Chooser): ReturnType<Chooser['chooseRun']> =>
  chooser.chooseRun('merge', 'merge', 'There is no finished run to merge.');

export async function mergeRun(chooser: Chooser, store: ReviewStore): Promise<void> {
  const { project, run } = await chooseRunToMerge(chooser);
  await mergeChosenRun(project, run, store);
}

export async function mergeRunWithStrategy(chooser: Chooser, store: ReviewStore): Promise<void> {
  const { project, run } = await chooseRunToMerge(chooser);
  const defaultStrategy = loadConfig(project.root).merge.strategy;
  const { strategy } = await pickItem(
    STRATEGIES.map((option) => ({
      ...STRATEGY_PICKS[option],
      strategy: option,
      description: option === defaultStrategy ? 'what Merge does' : '',
    })),
    { placeHolder: `How should ${formatRunName(run)} be merged into ${run.origin.branch}?` },
  );
  await mergeChosenRun(project, run, store, strategy);
}

/**
 * The phases that Merge takes from a milestone with unfinished ones: those that are reviewed or, if there are none, all
 * that are finished. Null for any other merge.
 */
async function findEarlyMergePhases(project: Project, summary: RunSummary): Promise<RunSummary[] | null> {
  if (!summary.milestone || listProjectChildRuns(project, summary).every(({ integrated }) => integrated)) return null;
  const { findRun } = await requireClient(project);
  const pendingMerge = filterPartialMerges(summary, project.runs).findLast((candidate) => !isClosed(candidate));
  if (pendingMerge) return listProjectChildRuns(project, pendingMerge);
  const run = findRun(summary.id);
  const point =
    run && ((await findLatestMergePoint(run, findRun, false)) ?? (await findLatestMergePoint(run, findRun, true)));
  return point?.phases ?? null;
}

/** Shows one dialog for all `warnings`, if there are any. */
async function confirmMerge(project: Project, run: RunSummary, warnings: string[]): Promise<void> {
  if (!warnings.length) return;
  const showReview = (): Promise<void> => executeCommand('showReview', { root: project.root, runId: run.id });
  await requireConfirmation(
    `Merge ${formatRunName(run)} into ${run.origin.branch} as it is?`,
    warnings.join('\n\n'),
    'Merge Anyway',
    listRunOffers(project, run).includes('report') ? { 'Show Review': showReview } : {},
  );
}

async function requestMergeWithConfirmation(
  project: Project,
  run: RunSummary,
  store: ReviewStore,
  strategy?: Strategy,
): Promise<RunSummary | null> {
  const earlyPhases = await findEarlyMergePhases(project, run);
  const earlyDialog = earlyPhases && buildEarlyMergeDialog(project, run, earlyPhases);
  if (earlyDialog) await requireConfirmation(earlyDialog.question, earlyDialog.detail, 'Merge');
  // An early merge takes only reviewed phases, and is refused with `review` if there are none.
  const isUnreviewed = !earlyPhases && listUnsettledItems(run, getRunFinder(project)).length > 0;
  const reviewWarnings = isUnreviewed ? listReviewWarnings(project, run) : [];
  await confirmMerge(project, run, [...listWorkWarnings(project, run, store, earlyPhases), ...reviewWarnings]);
  await saveWorktreeEdits(project, [run]);
  try {
    if (!isUnreviewed) return await requestMerge(project, run, { strategy, allowUnverified: false });
  } catch (error) {
    if (getErrorCode(error) !== 'review') throw error;
    const warnings = listReviewWarnings(project, run);
    await confirmMerge(project, run, warnings.length ? warnings : [getErrorMessage(error)]);
  }
  return requestMerge(project, run, { strategy, allowUnverified: true, allowUnreviewed: true });
}

export async function mergeChosenRun(
  project: Project,
  run: RunSummary,
  store: ReviewStore,
  strategy?: Strategy,
): Promise<void> {
  let outcome = await requestMergeWithConfirmation(project, run, store, strategy);
  if (outcome?.state === 'done' && outcome.code === 'unverified') {
    await confirmMerge(project, outcome, [formatUnverifiedWarning(project, outcome) || outcome.reason]);
    outcome = await requestMerge(project, outcome, { strategy, allowUnverified: true });
  }
  if (!outcome) return;

  // A gate or a halt raises its own notification.
  const target = { root: project.root, runId: outcome.id };
  if (outcome.state === 'merged') {
    showNotification('info', `${formatRunTitle(outcome)} is merged into ${run.origin.branch}.`, {
      'Clean Up Worktrees': () => executeCommand('cleanUp', target),
      'Undo Merge': () => executeCommand('undoMerge', target),
    });
  } else if (outcome.state === 'done' || outcome.state === 'ready' || isInReview(outcome)) {
    showNotification('warning', `${formatRunTitle(outcome)}: ${outcome.reason}`, {
      'Try Again': () => executeCommand(strategy ? 'mergeWith' : 'merge', target),
      'Show Run': () => executeCommand('showRun', target),
    });
  }
}

export async function undoMerge(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('undo', 'revert', 'There is no merge to undo.');
  await requireConfirmation(
    `Undo the merge of ${formatRunName(run)}?`,
    `A new commit on ${run.origin.branch} reverts it. Later commits stay, and you can merge it again.`,
    'Undo Merge',
  );
  await runWithSpinner(`Undoing ${formatRunName(run)}`, () => sendRequest(project, { type: 'undo', run: run.id }));
  showNotification('info', `The merge of ${formatRunName(run)} is undone.`);
}
