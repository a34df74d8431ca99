import type { RunWriter } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import { ensureSetUp } from '../../verification/setup-commands';

/** Drops a pending merge, which a repair would outdate, and sets up the run's branch in its worktree. */
export async function prepareBranchForRepair(ctx: RunWriter): Promise<void> {
  if (ctx.run.pendingMerge) ctx.record({ type: 'landing-dropped' });
  await checkOutRunBranch(ctx);
  await ensureSetUp(ctx, { onlyIfReconfigured: ctx.run.midJob });
}
