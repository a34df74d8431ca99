// Updates runs' merge state from git: on the `reconcile` request, and before a start.
import { listCurrentPlans, listDeliveredRuns, readPlanGraph } from '../../delivery/merge/dependencies';
import { getCurrentBranch } from '../../git/repository';
import { findSubjectPath } from '../../runs/model/queries';
import { formatStaleProgressRefusal } from '../../runs/policy/decide';
import { listRequiredPlans } from '../../runs/policy/dependencies';
import { isRunInProject, type Reply, type RequestOf } from '../../runs/policy/requests';
import { isInTarget } from '../../runs/policy/targets';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';
import { reconcileRunTree } from './pipeline';

export async function handleReconcile(runner: Runner, id: string, reloadConfig = false): Promise<Reply> {
  await runner.runWithTreeLock(id, async () => {
    if (reloadConfig) await runner.reloadConfig(runner.getContext(id));
    await reconcileRunTree(runner, id);
  });
  return { runs: [id], messages: [] };
}

/**
 * Reconciles the runs whose work the target contains or needs. Throws `refused` if the planning files show reverted work
 * as done, since the start would then omit that work.
 */
export async function reconcileBeforeStart(runner: Runner, { project, target }: RequestOf<'start'>): Promise<void> {
  const reconcileRun = async ({ id, damage }: { id: string; damage?: string }): Promise<unknown> =>
    damage || runner.host.isRemote(id) || handleReconcile(runner, id);
  const roots = runner.listRuns().filter((run) => !run.parent && isRunInProject(run, project));
  for (const run of roots)
    if (run.state === 'done' && isInTarget(target, findSubjectPath(run))) await reconcileRun(run);

  const branch = roots.length ? await getCurrentBranch(project.checkout).catch(() => null) : null;
  const delivered = branch ? listDeliveredRuns(runner, { ...project, branch }) : [];
  if (!delivered[0]) return;
  const { plans, findPlan, dependencies } = await readPlanGraph(delivered[0].origin);
  const targetPaths = plans.map(({ path }) => path).filter((path) => isInTarget(target, path));
  const unchecked = listRequiredPlans(targetPaths, dependencies).union(new Set(targetPaths));
  for (const { id } of delivered) {
    // The newest delivery of a plan decides.
    const relevant = listCurrentPlans(runner.getRun(id), runner, findPlan).filter(({ path }) => unchecked.delete(path));
    if (!relevant.length) continue;
    await reconcileRun(runner.getRun(id));
    const run = runner.getRun(id);
    if (run.state === 'done' && run.needsProgressUpdate && relevant.some(({ done }) => done))
      throw new RalphError('refused', `Not started: ${formatStaleProgressRefusal(run)}`);
  }
}
