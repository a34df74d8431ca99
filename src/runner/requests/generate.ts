// The `generate` request: creates the worktrees of a plan or a phase without starting an agent.
import { formatPlanErrors, requireTasks } from '../../planning/run-spec';
import { describeReopening } from '../../plans/model/phases';
import { findOpenGate } from '../../runs/model/questions';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { refreshPlans } from '../../workflows/interventions/refresh-plans';
import { prepareWorktree } from '../../workflows/worktree/prepare-worktree';
import { writeRalphFiles } from '../../workflows/worktree/ralph-files';
import { RunFactory } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';
import { prepareWorktreeAndRun } from './resume';
import { loadStartSource, readTarget } from './start-target';

export async function handleGenerate(
  runner: Runner,
  { project, target }: RequestOf<'generate'>,
  signal: AbortSignal,
): Promise<Reply> {
  if (target.kind === 'milestone')
    throw new RalphError('usage', 'Generate takes a plan or a phase. A milestone makes its worktrees as it runs.');
  const { origin, planning, config } = await loadStartSource(runner, project);
  const { chosen } = readTarget(origin, target, planning.directory);
  const plansToGenerate = chosen.filter((plan) => target.kind === 'plan' || (!plan.done && plan.tasks.length));
  const skipped = chosen.filter((plan) => !plansToGenerate.includes(plan));
  plansToGenerate.forEach(requireTasks);
  const factory = await RunFactory.open(runner, origin, config);
  const runs: string[] = [];
  for (const plan of plansToGenerate) {
    if (signal.aborted) throw new RalphError('cancelled', 'Stopped before every worktree was made.');
    const ctx = factory.ensurePlanRun(plan);
    const { id, parent } = ctx.run;
    runs.push(id);
    await runner.runWithTreeLock(id, async () => {
      const { state, reason, code } = ctx.run;
      // Its phase makes its worktree, once its dependencies are there.
      const mayBeMade = !parent || (ctx.run.released && !runner.isExecuting(runner.getRootId(id)));
      if (runner.isExecuting(id) || !(ctx.run.hasWorktree || mayBeMade)) return;
      await runner.reloadConfig(ctx);
      if (state === 'ready' && ctx.run.hasWorktree) await refreshPlans(ctx);
      if (state !== 'ready') {
        if (!findOpenGate(ctx.run) || !ctx.run.hasWorktree) await prepareWorktree(ctx);
        return ctx.run.pendingMerge ? undefined : writeRalphFiles(ctx);
      }
      await prepareWorktreeAndRun(runner, ctx, signal, () =>
        Promise.resolve({ state, reason, code: code ?? undefined }),
      );
      while (runner.isExecuting(id)) await runner.waitForChange();
    });
  }
  return {
    runs,
    messages: [
      ...skipped.map((plan) => (plan.done ? `${plan.id} is finished, so it was skipped.` : formatPlanErrors(plan))),
      ...plansToGenerate.flatMap((plan) =>
        plan.done ? `${plan.id} is finished already. To run it again, ${describeReopening(plan)}.` : [],
      ),
    ],
  };
}
