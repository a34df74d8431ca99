// The outcome of a run whose pull request is merged or closed.
import { listCommits } from '../../git/objects';
import type { PullState } from '../../github/schemas';
import { listRunWithDescendants, recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { isAccepted } from '../../runs/model/queries';
import { buildMergedEvent } from '../merge/merge-state';
import { copyProgressToCheckout } from '../progress/checkout-progress';
import { advanceRunBranch } from './branch';
import { recordStatus } from './poll';

/**
 * Whether the run has work that was not pushed, or is not done. A round's repairs do not count: they only served the
 * pull request.
 */
async function hasMoreWork(ctx: RunReader): Promise<boolean> {
  const { kind, origin, head, pushed } = ctx.run;
  if (kind === 'prp' || !pushed) return false;
  const members = listRunWithDescendants(ctx);
  if (members.some(({ parent, integrated, tasks }) => (parent && !integrated) || !tasks.every(isAccepted))) return true;
  const unpushed = await listCommits(origin.checkout, [head, '--not', pushed]);
  return members
    .flatMap(({ iterations }) => iterations)
    .some(({ job, commit }) => !/^(pr|merge)-/.test(job) && commit !== null && unpushed.includes(commit));
}

/** A `done` outcome means that the run outlives its pull request. */
export async function handlePullRequestEnd(ctx: RunContext, number: number, pull: PullState): Promise<Outcome> {
  const { head, pushed, branch, pullStatus, pendingMerge, hasWorktree } = ctx.run;
  recordStatus(ctx, pull, pullStatus ?? { checks: [], threads: [] });
  // A merge that was being repaired no longer has a target.
  if (pendingMerge && hasWorktree) await advanceRunBranch(ctx, head);
  if (pull.state === 'closed') {
    const reason = `Pull request #${number} was closed. Reopen it and resume, create another, or merge the run here.`;
    return { state: 'stopped', reason, code: 'pr-closed' };
  }
  if (await hasMoreWork(ctx)) {
    const reason = `Pull request #${number} was merged without the run's latest work. Pull; then merge the rest here, or create another.`;
    recordNotice(ctx, reason, true);
    ctx.record({ type: 'pr-outlived' });
    return { state: 'done', reason };
  }
  if (head !== pushed)
    recordNotice(ctx, `Pull request #${number} was merged without the latest commits of ${branch}.`, true);
  // A pull cannot bring untracked planning files to the checkout.
  await copyProgressToCheckout(ctx, head);
  ctx.record(buildMergedEvent({ commit: pull.mergeCommit ?? pull.head, source: pushed ?? head, changes: [] }));
  return { state: 'merged', reason: `Pull request #${number} was merged into ${pull.base}. Pull to have it here.` };
}
