import { reportCondition, type RunWriter } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import { listUnsettledItems } from '../../runs/model/review-items';
import { isGroup } from '../../runs/model/tree';
import { getErrorCode, getErrorMessage } from '../../util/errors';
import { ensureSetUp } from '../../verification/setup-commands';

/** The user checks review items in the group's worktree, which does not yet have what its members installed. */
export async function prepareReviewWorktree(ctx: RunWriter): Promise<void> {
  if (!isGroup(ctx.run) || !listUnsettledItems(ctx.run, ctx.services.getRun).length) return;
  await checkOutRunBranch(ctx);
  try {
    await ensureSetUp(ctx);
  } catch (error) {
    // The items can still be answered without set-up.
    if (getErrorCode(error) !== 'setup') throw error;
    reportCondition(ctx, 'set-up-failed', getErrorMessage(error), true);
  }
}
