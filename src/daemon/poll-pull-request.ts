// Polls the pull request of an idle run.
import { connectGitHub } from '../delivery/pull-request/connection';
import { handlePullRequestEnd } from '../delivery/pull-request/ending';
import { pollPullRequest } from '../delivery/pull-request/poll';
import { endCondition, reportCondition, type RunContext, type RunWriter } from '../run-context/context';
import type { Outcome } from '../run-context/halt';
import type { Runner } from '../runner/core/runner';
import type { Run } from '../runs/model/model';
import { isInReview } from '../runs/model/queries';
import { findOpenGate } from '../runs/model/questions';
import { getErrorCode, getErrorMessage } from '../util/errors';

/** A pull request relaunches only a run that has finished its work. Any other run waits for the user. */
function canContinue(run: Run): boolean {
  return run.state === 'done' || isInReview(run) || (run.state === 'waiting' && findOpenGate(run)?.kind === 'pr');
}

/** An unfinished run that outlives its pull request keeps its current state. */
function recordEnding(ctx: RunWriter, outcome: Outcome): void {
  if (outcome.state !== 'done' || ctx.run.state === 'done') ctx.record({ type: 'state', ...outcome });
}

/** Polls once. It records the status, and leaves any work to the run's workflow. */
export async function pollIdlePullRequest(runner: Runner, ctx: RunContext): Promise<void> {
  const { id, pullRequest, updatedAt } = ctx.run;
  if (!pullRequest) return;
  await runner.ensureConfig(ctx);
  try {
    const { tracker } = await connectGitHub(ctx.run);
    const pull = await tracker.pulls.getState(pullRequest.number);
    await runner.runWithTreeLock(id, async () => {
      // What was read before the run last changed may be out of date.
      if (runner.isExecuting(id) || ctx.run.updatedAt !== updatedAt) return;
      endCondition(ctx, 'pull-request-unreadable');
      if (pull.state !== 'open') return recordEnding(ctx, await handlePullRequestEnd(ctx, pullRequest.number, pull));
      const dueWork = await pollPullRequest(ctx, tracker, pullRequest.number, pull);
      if ((dueWork || pull.head !== ctx.run.pushed) && canContinue(ctx.run)) runner.launch(id);
    });
  } catch (error) {
    if (getErrorCode(error) !== 'tracker-unavailable')
      reportCondition(
        ctx,
        'pull-request-unreadable',
        `The pull request could not be read: ${getErrorMessage(error)}`,
        true,
      );
  }
}
