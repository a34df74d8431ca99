// The `start` request for a description.
import { buildTaskPlan } from '../../planning/task-plan';
import { redactText } from '../../redaction/redactor';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { findUnmergedRun, RunFactory } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';
import { startRun } from './start';
import { loadStartSource } from './start-target';

/** An unmerged run of the same description is resumed. */
export async function startTask(runner: Runner, request: RequestOf<'start'>, signal: AbortSignal): Promise<Reply> {
  const { project, target } = request;
  const existing = findUnmergedRun(runner, project, target.path);
  // The run's id, branch and tasks derive from it, and the runner may know secrets that the frontend does not.
  const description = redactText(target.description?.trim() ?? '');
  if (!existing && !description) throw new RalphError('usage', 'The description of the task is empty.');
  const { origin, config } = await loadStartSource(runner, project, existing);
  const ctx = existing
    ? runner.getContext(existing.id)
    : (await RunFactory.open(runner, origin, config)).createPlanRun(buildTaskPlan(description, null), description);
  // The `planning` option of a task's run records that it is planned first.
  const planning = !target.planFirst ? undefined : request.planning === 'auto' ? 'auto' : 'gate';
  await startRun(runner, ctx, { request: { ...request, planning }, signal });
  return { runs: [ctx.run.id], messages: [] };
}
