// The `start` request for several plans, which run in order as the members of one group.
import type { Plan } from '../../plans/model/types';
import type { RunContext } from '../../run-context/context';
import type { PhaseRun } from '../../runs/model/model';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { addPlanRuns, requireNoOtherGroup } from '../../workflows/phase/plan-runs';
import { findUnmergedRun, requireSamePlan, RunFactory } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';
import { requireUnfinished } from './confirm-unfinished';
import { startRun } from './start';
import { loadStartSource, requireStartable } from './start-target';

/** Throws unless each plan can start once those before it are done. */
function requireStartableQueue(runner: Runner, request: RequestOf<'start'>, queue: Plan[], plans: Plan[]): void {
  for (const [index, plan] of queue.entries()) {
    const laterDependency = queue.slice(index + 1).find(({ path }) => plan.dependencies.includes(path));
    if (laterDependency)
      throw new RalphError('dependency-open', `${plan.id} depends on ${laterDependency.id}. Name that plan first.`);
    const otherPlans = plans.filter((other) => !queue.includes(other));
    requireStartable(runner, request.project, plan, otherPlans);
    requireUnfinished(runner, request, plan);
    const existing = findUnmergedRun(runner, request.project, plan.path);
    if (!existing) continue;
    requireSamePlan(existing, plan);
    requireNoOtherGroup(existing, null);
  }
}

/** An unmerged run of the same plans is resumed. */
export async function startQueue(runner: Runner, request: RequestOf<'start'>, signal: AbortSignal): Promise<Reply> {
  const { project, target } = request;
  const existing = findUnmergedRun(runner, project, target.path);
  const { origin, planning, config } = await loadStartSource(runner, project, existing);
  const plans = planning.readPlans();
  const requested = (target.plans ?? []).flatMap((planPath) => {
    const plan = plans.find(({ path }) => path === planPath);
    if (!plan && !existing) throw new RalphError('unknown-target', `There is no plan at ${planPath}.`);
    return plan ?? [];
  });
  const queue = requested.filter(({ done }) => !done);
  const messages = requested.flatMap(({ id, done }) => (done ? `${id} is finished already, so it is not run.` : []));
  if (!existing && !queue.length) return { runs: [], messages };
  if (!existing) requireStartableQueue(runner, request, queue, plans);

  const factory = await RunFactory.open(runner, origin, config);
  const ctx = factory.ensureQueueRun(target.path, target.plans ?? [], queue) as RunContext<PhaseRun>;
  const members = queue.map((plan) => ({ ...plan, leftOutOfPhase: false }));
  await startRun(runner, ctx, { request, signal, addChildren: () => addPlanRuns(ctx, factory, { plans: members }) });
  return { runs: [ctx.run.id], messages };
}
