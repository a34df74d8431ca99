// The `pr` request.
import { connectGitHub } from '../../delivery/pull-request/connection';
import { hasPullRequest } from '../../runs/model/pull-request';
import type { Reply } from '../../runs/policy/requests';
import type { Runner } from '../core/runner';
import { handleUndecidedRequest, requireAllowed } from './pipeline';
import { resumeRun } from './resume';

/** If the run already has a pull request, this polls it now. */
export function requestPullRequest(runner: Runner, id: string, signal: AbortSignal): Promise<Reply> {
  return handleUndecidedRequest(runner, id, 'pr', async (ctx) => {
    const { run } = ctx;
    if (runner.isExecuting(id) && (run.wantsPullRequest || run.pullRequest)) return [];
    await requireAllowed(ctx, 'pr');
    const { pulls } = (await connectGitHub(run)).tracker;
    // One that was closed may have been reopened, and even merged, since.
    const needsPullRequest =
      !run.pullRequest || (!hasPullRequest(run) && (await pulls.getState(run.pullRequest.number)).state === 'closed');
    if (needsPullRequest) ctx.record({ type: 'pr-wanted', wanted: true });
    await resumeRun(runner, ctx, signal);
    return [];
  });
}
