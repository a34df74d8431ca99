// Handles the answer to review items.
import { updateMergedReports } from '../../delivery/progress/checkout-progress';
import { findPendingReviewOutcome } from '../../jobs/raise-review-items';
import { formatRunLabel, isInReview } from '../../runs/model/queries';
import { findBranchOwner, listUnsettledItems, requireReviewItems } from '../../runs/model/review-items';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { formatFinishedReason } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';
import { launchForFeedback, reconcileRunTree } from './pipeline';

/** An integrated run's `reason` includes its task counts, and nothing else would update it. */
function updateFinishedReasons(runner: Runner, ids: Set<string>): void {
  const parentIds = new Set<string>();
  for (const run of [...ids].map((id) => runner.getRun(id))) {
    if (!run.parent || !run.integrated || run.state !== 'done') continue;
    const reason = formatFinishedReason(run, runner.getRun);
    if (reason !== run.reason) runner.recorder.record(run.id, { type: 'state', state: 'done', reason });
    parentIds.add(run.parent);
  }
  if (parentIds.size) updateFinishedReasons(runner, parentIds);
}

export function handleItemAnswer(
  runner: Runner,
  { run: id, item: itemIds, answer, note }: RequestOf<'review'>,
): Promise<Reply> {
  return runner.runWithTreeLock(id, async () => {
    await reconcileRunTree(runner, id);
    const root = runner.getRun(runner.getRootId(id));
    const reviewItems = requireReviewItems(runner.getRun(id), runner.getRun, itemIds);
    if (answer === 'skipped' && reviewItems.some(({ item }) => item.kind === 'held'))
      throw new RalphError('refused', 'Flagged work cannot be skipped. Pass it, or report an issue.');
    if (answer === 'issue' && !note.trim())
      throw new RalphError('usage', 'Say what is wrong: the repair has only your note to go by.');
    const mergedOwner = reviewItems.find(({ owner }) => owner.state === 'merged')?.owner;
    if (answer === 'issue' && mergedOwner)
      throw new RalphError(
        'refused',
        `${formatRunLabel(mergedOwner)} is merged, so nothing is left to repair. Undo the merge first.`,
      );
    await runner.reloadConfig(runner.getContext(root.id));
    for (const { item, owner } of reviewItems)
      runner.recorder.record(owner.id, { type: 'item-answered', id: item.id, state: answer, note });
    updateFinishedReasons(runner, new Set(reviewItems.map(({ owner }) => owner.id)));

    const isSettled = !listUnsettledItems(runner.getRun(root.id), runner.getRun).length;
    const branchOwnerIds = reviewItems
      .filter(({ item }) => answer === 'issue' || item.kind === 'check' || isSettled)
      .map(({ owner }) => findBranchOwner(owner, runner.getRun).id);
    for (const ownerId of new Set(branchOwnerIds)) launchForFeedback(runner, runner.getRun(ownerId));
    // The root's `reason` includes the item count.
    const isIdleInReview = isInReview(root) && !runner.isExecuting(root.id) && !root.pullRequest;
    const review = isIdleInReview && findPendingReviewOutcome(runner.getContext(root.id));
    if (review) runner.recorder.record(root.id, { type: 'state', ...review });
    return {
      runs: [id],
      messages: root.state === 'merged' ? await updateMergedReports(runner.getContext(root.id)) : [],
    };
  });
}
