// Checks a start against work that was merged on GitHub and is not pulled yet.
import { listUnpulledRuns } from '../../delivery/pull-request/unpulled';
import { readPlans } from '../../plans/project';
import { formatRunLabel } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { flattenRunTree } from '../../runs/model/tree';
import { isRunInProject, type RequestOf } from '../../runs/policy/requests';
import { isInTarget } from '../../runs/policy/targets';
import { RalphError } from '../../util/errors';
import type { Runner } from '../core/runner';

/**
 * Refuses a start that would repeat unpulled work. Resolves to a warning for each other unpulled run, whose work the
 * new run will not have.
 */
export async function checkPulled(runner: Runner, { project, target }: RequestOf<'start'>): Promise<string[]> {
  const runs = runner.listRuns().filter((run) => isRunInProject(run, project));
  const unpulled = await listUnpulledRuns(project.checkout, runs, runner.getRun);
  const pendingPlanPaths = (unpulled.length ? readPlans(getOriginDirectory(project)) : [])
    .filter(({ done, path }) => !done && isInTarget(target, path))
    .map(({ path }) => path);
  return unpulled.flatMap((run) => {
    const message = `${formatRunLabel(run)} was merged on GitHub, and ${run.origin.branch} here does not have that yet.`;
    if (flattenRunTree(run, runner.getRun).some(({ plan }) => plan && pendingPlanPaths.includes(plan.path)))
      throw new RalphError('refused', `Not started: ${message} Pull first.`);
    // One that is cleaned up may be so old that git has pruned its commit.
    return run.hasWorktree ? `Warning: ${message} This starts without that work.` : [];
  });
}
