// The `accept` and `skip` requests, for a stuck plan.
import type { RunContext } from '../../run-context/context';
import type { PlanRun } from '../../runs/model/model';
import { listStuckPlans } from '../../runs/policy/decide';
import type { Reply } from '../../runs/policy/requests';
import { acceptStuckTask } from '../../workflows/interventions/accept-task';
import { skipPlan } from '../../workflows/interventions/skip-plan';
import type { Runner } from '../core/runner';
import { handleRequest } from './pipeline';
import { resumeRun } from './resume';

/** Accepts a stuck plan's task or skips the plan, and continues with the rest. */
export async function resolveStuckPlan(
  runner: Runner,
  action: 'accept' | 'skip',
  id: string,
  signal: AbortSignal,
): Promise<Reply> {
  // A skipped plan has no more progress to show, so the client follows its root.
  const followedRunId = action === 'skip' ? runner.getRootId(id) : id;
  const { messages } = await handleRequest(runner, id, action, async (ctx) => {
    const [stuckPlan = ctx.run] = listStuckPlans(ctx.run, runner.getRun);
    const stuck = runner.getContext(stuckPlan.id) as RunContext<PlanRun>;
    const { parent } = stuck.run;
    const groupId = action === 'skip' ? parent : null;
    const message = groupId ? skipPlan(stuck, groupId) : await acceptStuckTask(stuck);
    if (groupId) runner.launchThroughGroups(groupId);
    else await resumeRun(runner, stuck, signal);
    return [message];
  });
  return { runs: [followedRunId], messages };
}
