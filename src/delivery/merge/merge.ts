// Merge: with Undo, the only thing that changes the user's branch.
import { createBranchCommit, resolveTree } from '../../git/objects';
import { resolveBranchTip } from '../../git/repository';
import { buildHookOptions, renderCommitMessage } from '../../jobs/commit';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { isTaskPlan } from '../../plans/formats/task';
import { listRunTree, recordNotice, type RunContext, type RunWriter } from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { getWorkspace } from '../../run-context/locations';
import type { Delivery, Run } from '../../runs/model/model';
import { formatRunLabel, listExternalWrites, NOT_MERGED } from '../../runs/model/queries';
import { formatExternalWriteWarning } from '../../runs/report/describe';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { formatList, toSingleLine } from '../../util/format';
import { advanceBranch } from '../../worktrees/branches';
import { pinChanges } from '../history/history';
import { copyProgressToCheckout } from '../progress/checkout-progress';
import { needsProgressUpdate, updateProgressFiles } from '../progress/progress-files';
import { requireDependenciesOnBranch } from './dependencies';
import { buildInstallHint } from './install-hint';
import { mergeIntoTarget } from './merge-queue';
import {
  buildMergedEvent,
  detectMergeStateChange,
  EXTERNAL_MERGE_MESSAGE,
  findExternalMerge,
  isPendingMergeApplied,
} from './merge-state';
import { shouldDeferReview } from '../../jobs/raise-review-items';

export function formatMergeMessage(run: Run): string {
  if (isTaskPlan(run.plan)) return `Merge task: ${toSingleLine(run.title, 60)}`;
  return `Merge ${run.plan ? 'plan ' : ''}${run.kind === 'prp' && !run.issue ? run.branch : formatRunLabel(run)}: ${toSingleLine(run.title, 60)}`;
}

/** Cancels the merge request, and leaves the run unchanged, with `reason`. */
export function declineMerge(
  ctx: RunWriter,
  code: 'blocked' | 'review' | 'strayed' | 'unverified',
  reason: string,
  state: Run['state'] = 'done',
): Outcome {
  ctx.record({ type: 'merge-wanted', wanted: 'no', allowUnverified: false, strategy: ctx.run.merge.strategy });
  return { state, reason: `${NOT_MERGED} ${reason}`, code };
}

function declineIfUnconfirmed(ctx: RunWriter): Outcome | null {
  const runTree = listRunTree(ctx);
  const { wanted, allowUnverified } = ctx.run.merge;
  const externalWrites = listExternalWrites(runTree);
  // A user who requests a merge has seen the report; with an unattended merge, nobody has.
  if (externalWrites.length && wanted === 'when-done')
    return declineMerge(ctx, 'strayed', `${formatExternalWriteWarning(externalWrites)} Look, then merge.`);
  const unverified = runTree.flatMap((run) =>
    run.tasks
      // Under `review: later` the review is the confirmation, and accepting a stuck task answers it.
      .filter((task) => task.state === 'unverified' && !(task.isAcceptedByUser && shouldDeferReview(ctx)))
      .map((task) => `${formatRunLabel(run)} "${toSingleLine(task.name, 60)}" (${task.reason?.replace(/\.$/, '')})`),
  );
  if (unverified.length && !allowUnverified) {
    return declineMerge(
      ctx,
      'unverified',
      `Not verified: ${formatList(unverified, 3)}. Look it over, then confirm the merge (--allow-unverified, in the CLI).`,
    );
  }
  return null;
}

/** Describes the agents' merge repairs, which the user has not seen: the run's work was reviewed without them. */
function describeMergeRepairs({ iterations, pendingMerge, origin }: Run): string | undefined {
  const attempts = iterations.slice(iterations.findLastIndex(({ job }) => !job.startsWith('merge-')) + 1);
  const repairs = pendingMerge?.repaired ? attempts.filter(({ commit }) => commit) : [];
  if (!repairs.length) return undefined;
  const files = [...new Set(repairs.flatMap(({ judgement }) => judgement?.files ?? []))];
  const diffs = repairs.map(({ from, commit }) => `\`git diff ${from.slice(0, 8)} ${commit?.slice(0, 8)}\``);
  return `An agent resolved a conflict with your commits on ${origin.branch}, changing ${formatList(files, 10)}. See what it did: ${diffs.join(', ')}.`;
}

async function recordMerge(ctx: RunWriter, delivery: Delivery, note?: string): Promise<void> {
  await pinChanges(ctx.run, delivery);
  const pendingReason = await copyProgressToCheckout(ctx, delivery.commit);
  const merged = buildMergedEvent(delivery, note);
  ctx.record(pendingReason ? { ...merged, remark: `${note ?? ''} ${pendingReason}`.trim(), lacksTicks: true } : merged);
}

/** For work that is already merged, commits the missing updates to the progress files. */
async function commitProgressUpdate(ctx: RunWriter, delivery: Delivery, note?: string): Promise<void> {
  const { checkout, branch } = ctx.run.origin;
  const tip = await resolveBranchTip(checkout, branch);
  const before = await resolveTree(checkout, tip);
  const updatedTree = await updateProgressFiles(ctx, before);
  if (updatedTree === before) return recordMerge(ctx, delivery, note);
  const message = renderCommitMessage(ctx, `docs: record ${formatRunLabel(ctx.run)} as done`).trim();
  const to = await createBranchCommit(checkout, updatedTree, [tip], message);
  if (!(await advanceBranch(checkout, branch, tip, to, buildHookOptions(ctx))))
    return commitProgressUpdate(ctx, delivery, note);
  await recordMerge(ctx, { ...delivery, commit: to, changes: [...delivery.changes, { from: tip, to }] }, note);
}

/** Resolves to whether the work was already merged externally. */
async function completeExternalMerge(ctx: RunWriter): Promise<boolean> {
  // A merge by the runner that a crash interrupted is detected by `mergeIntoTarget`.
  if (await isPendingMergeApplied(ctx.run)) return false;
  const delivery = await findExternalMerge(ctx.run);
  if (delivery) await commitProgressUpdate(ctx, delivery, EXTERNAL_MERGE_MESSAGE);
  return delivery !== null;
}

/** Does the remaining steps of Merge for a run that is already merged. Resolves to a message for the user. */
export async function completeMergedRun(ctx: RunContext): Promise<string> {
  const { origin, delivery } = ctx.run;
  if (!ctx.run.needsProgressUpdate || !delivery) return 'It is merged already.';
  await ctx.services.runExclusive(`branch ${origin.branch}`, () => commitProgressUpdate(ctx, delivery));
  return ctx.run.needsProgressUpdate
    ? 'It is merged already.'
    : 'It is merged already, and the planning files now show it.';
}

/** Updates the journal to match what the user has done on their branch. It changes no checkout. */
export async function reconcileMergeState(ctx: RunContext): Promise<void> {
  const correction = ctx.services.isExecuting(ctx.run.id) ? null : await detectMergeStateChange(ctx.run);
  if (correction?.type === 'undone') ctx.record(correction);
  // Only Merge copies untracked planning files to the checkout.
  if (correction?.type !== 'merged' || listOverlayEdits(getWorkspace(ctx)).length) return;
  if (correction.landed) await pinChanges(ctx.run, correction.landed);
  const note = `${EXTERNAL_MERGE_MESSAGE} The planning files do not show it yet: Merge adds that.`;
  const needsUpdate = await needsProgressUpdate(ctx, `refs/heads/${ctx.run.origin.branch}`);
  ctx.record(needsUpdate ? { ...correction, remark: note, lacksTicks: true } : correction);
}

export async function mergeRun(ctx: RunContext): Promise<Outcome> {
  const { origin, merge } = ctx.run;
  try {
    if (await ctx.services.runExclusive(`branch ${origin.branch}`, () => completeExternalMerge(ctx), ctx.signal))
      return { state: 'merged', reason: ctx.run.reason };
    const declined = declineIfUnconfirmed(ctx);
    if (declined) return declined;
    if (!(await isPendingMergeApplied(ctx.run))) await requireDependenciesOnBranch(ctx);
    const destination = {
      branch: origin.branch,
      message: formatMergeMessage(ctx.run),
      strategy: merge.strategy ?? ctx.config.merge.strategy,
      transformTree: (tree: string): Promise<string> => updateProgressFiles(ctx, tree),
    };
    await mergeIntoTarget(ctx, destination, async (commit) => {
      const { source = `${commit}^2`, onto = `${commit}^` } = ctx.run.pendingMerge ?? {};
      const installHint = await buildInstallHint(ctx.run, onto, commit);
      const note = [describeMergeRepairs(ctx.run), installHint].filter(Boolean).join(' ') || undefined;
      if (note) recordNotice(ctx, note, true);
      return recordMerge(ctx, { commit, source, changes: [{ from: onto, to: commit }] }, note);
    });
    return { state: 'merged', reason: ctx.run.reason };
  } catch (error) {
    if (['blocked', 'branch-gone'].includes(getErrorCode(error) ?? ''))
      return declineMerge(ctx, 'blocked', getErrorMessage(error));
    throw error;
  }
}
