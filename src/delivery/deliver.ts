// Delivers finished work: to its parent, to the user's branch, or to a pull request.
import { resolveBranchTip } from '../git/repository';
import { findPendingReviewOutcome } from '../jobs/raise-review-items';
import { listOverlayEdits } from '../planning/overlay/edits';
import { applyEditsToGroup } from '../planning/restore-overlay';
import { listRunWithDescendants, recordNotice, type RunContext, type RunWriter } from '../run-context/context';
import { advanceGroupWorktree, checkOutRunBranch } from '../run-context/group';
import type { Outcome } from '../run-context/halt';
import { getWorkspace } from '../run-context/locations';
import { isGroup } from '../runs/model/tree';
import { formatFinishedReason } from '../runs/report/describe';
import { recordExternalWrites } from '../verification/external-writes';
import { isOverlay } from '../worktrees/overlay-paths';
import { declineMerge, formatMergeMessage, mergeRun } from './merge/merge';
import { mergeIntoTarget } from './merge/merge-queue';
import { type CriteriaReassessor, deliverPullRequest } from './pull-request/follow';

/** Merges a run into its group's branch, and passes its planning files on to later runs. */
async function integrateIntoGroup(ctx: RunContext, group: RunWriter): Promise<void> {
  const { run } = ctx;
  // Expected failures that the user approved may stay on the group's branch until a later plan fixes them. They never
  // reach the user's branch.
  const mayStayRed = listRunWithDescendants(ctx).flatMap(({ tasks }) => tasks.flatMap((task) => task.expectedFailures));
  // Only a root's members keep a merge commit each: partial merges and `listLostTips` find them by it.
  const mayFastForward = group.run.parent !== null;
  await mergeIntoTarget(
    ctx,
    { branch: group.run.branch, message: formatMergeMessage(run), mayStayRed, mayFastForward },
    async (commit) => {
      const edits = listOverlayEdits(getWorkspace(ctx)).filter(({ file }) => isOverlay(group.run, file));
      for (const message of await applyEditsToGroup(group, edits)) recordNotice(group, message);
      group.record({ type: 'phase-advanced', commit: await resolveBranchTip(run.worktree, group.run.branch) });
      ctx.record({ type: 'integrated', commit, ...(group.run.phase?.queue && { isInQueue: true }) });
      await advanceGroupWorktree(group, group.run.head);
    },
  );
  await recordExternalWrites(ctx);
}

export async function deliverRun(ctx: RunContext, reassessCriteria: CriteriaReassessor): Promise<Outcome> {
  // Read now, since a plan that is already running may be joined to a phase.
  const { parent, integrated, merge, pullRequest, wantsPullRequest } = ctx.run;
  const review = findPendingReviewOutcome(ctx);
  if (parent) {
    if (!integrated) await integrateIntoGroup(ctx, ctx.services.getContext(parent));
  } else if (merge.wanted === 'no' && (pullRequest || wantsPullRequest)) {
    const outcome = await deliverPullRequest(ctx, reassessCriteria);
    if (review && outcome?.state === 'done') return { ...review, reason: outcome.reason };
    return (
      outcome ??
      findPendingReviewOutcome(ctx) ?? { state: 'done', reason: formatFinishedReason(ctx.run, ctx.services.getRun) }
    );
  } else if (review && !merge.allowUnreviewed) {
    // A request to merge when done stays in effect.
    return merge.wanted === 'now'
      ? {
          ...declineMerge(ctx, 'review', `${review.reason} Answer them, or pass --allow-unreviewed.`),
          state: 'waiting',
        }
      : review;
  } else if (merge.wanted !== 'no') {
    ctx.throwIfInterrupted();
    if (isGroup(ctx.run) && !ctx.run.pendingMerge) await checkOutRunBranch(ctx);
    const outcome = await mergeRun(ctx);
    return review && outcome.state === 'done' ? { ...review, reason: outcome.reason } : outcome;
  }
  return { state: 'done', reason: formatFinishedReason(ctx.run, ctx.services.getRun) };
}
