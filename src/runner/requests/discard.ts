// The `discard` request.
import { listRunTree } from '../../run-context/context';
import type { Run } from '../../runs/model/model';
import { formatRunLabel, isFinished } from '../../runs/model/queries';
import { findSourceMilestone, isGroup } from '../../runs/model/tree';
import type { Reply } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { discardRun } from '../../workflows/worktree/clean';
import type { Runner } from '../core/runner';
import { interruptRunTree } from './interrupt';
import { isHaltedByMember, requireAllowed } from './pipeline';
import { handleReconcile } from './reconcile';

/** Returns the group to evaluate again once this run is discarded. A skipped plan blocks what depends on its phase. */
function findGroupBlockedBy(runner: Runner, { id, parent }: Run): Run | null {
  const groupId = parent ?? runner.listRuns().find((phase) => isGroup(phase) && phase.skipped.includes(id))?.parent;
  const group = groupId ? findSourceMilestone(runner.getRun(groupId), runner.getRun) : null;
  return group && (runner.isExecuting(group.id) || isHaltedByMember(group)) ? group : null;
}

export async function handleDiscard(runner: Runner, id: string): Promise<Reply> {
  const ctx = runner.getContext(id);
  // A running tree is not reconciled: that would wait for its lock, behind the very set-up that is to be stopped.
  if (isFinished(ctx.run)) await handleReconcile(runner, id);
  await requireAllowed(ctx, 'discard');
  // Read first, since the stop may leave the group in the same state as a stop by the user.
  const group = findGroupBlockedBy(runner, ctx.run);
  await interruptRunTree(runner, 'stop', id);
  if (group) await runner.ensureConfig(runner.getContext(group.id));
  return runner.runWithTreeLock(id, async () => {
    // A run that was stopped while its worktree was being created has been deleted.
    if (!runner.recorder.store.findSummary(id)) return { runs: [], messages: ['Discarded before it had a worktree.'] };
    if (runner.isExecuting(id))
      throw new RalphError('refused', `${formatRunLabel(ctx.run)} has just been resumed. Try again.`);
    // It may have been merged before the stop reached it.
    await requireAllowed(ctx, 'discard');
    const messages = await discardRun(ctx);
    if (group) runner.launchThroughGroups(group.id);
    // Wait for groups that only have to update their status, so that they can be started again immediately.
    const hasOnlyGroupsExecuting = (): boolean => {
      const executingRuns = listRunTree(ctx).filter((run) => runner.isExecuting(run.id));
      return executingRuns.length > 0 && executingRuns.every(isGroup);
    };
    while (hasOnlyGroupsExecuting()) await runner.waitForChange();
    return { runs: [id], messages };
  });
}
