// Reads the plans that a request targets, and refuses those that cannot start.
import { loadConfig } from '../../config/load';
import type { Config } from '../../config/schema';
import { refreshPlanningSnapshot } from '../../delivery/merge/branch-planning';
import { getCurrentBranch } from '../../git/repository';
import { type BranchPlanning, readSnapshotPlans } from '../../planning/origin-planning';
import { formatPlanErrors } from '../../planning/run-spec';
import { isTaskPlan } from '../../plans/formats/task';
import { groupPlansIntoPhases, listOpenDependencies } from '../../plans/model/phases';
import type { Phase, Plan } from '../../plans/model/types';
import { listRunTree, type RunReader } from '../../run-context/context';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import type { Origin } from '../../runs/model/events';
import type { RunSummary } from '../../runs/model/model';
import { getOriginDirectory } from '../../runs/model/paths';
import type { ProjectRef, TargetRef } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { findUnmergedRun } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';

/** What a start reads: the snapshot of the branch that its run belongs to. */
interface StartSource {
  origin: Origin;
  planning: BranchPlanning;
  config: Config;
}

/** The target's `existing` run keeps its own branch, whichever is checked out. */
export async function loadStartSource(
  runner: Runner,
  project: ProjectRef,
  existing?: RunSummary,
): Promise<StartSource> {
  const origin = existing?.origin ?? { ...project, branch: await getCurrentBranch(project.checkout) };
  const planning = await refreshPlanningSnapshot(runner, origin);
  const code = getOriginDirectory(project);
  return { origin, planning, config: loadConfig(code, { settings: planning.directory, code }) };
}

export function readTarget(
  origin: Origin,
  { kind, path }: TargetRef,
  planningDirectory: string,
): { phase: Phase | undefined; chosen: Plan[]; plans: Plan[] } {
  const plans = readSnapshotPlans(origin, planningDirectory, path);
  const chosen = plans.filter((plan) =>
    kind === 'plan' ? plan.path === path : plan.folder === path && !plan.leftOutOfPhase,
  );
  if (!chosen.length)
    throw new RalphError('unknown-target', `There is no plan at ${path} in ${getOriginDirectory(origin)}.`);
  return { phase: kind === 'phase' ? groupPlansIntoPhases(chosen)[0] : undefined, chosen, plans };
}

export function requireStartable(runner: Runner, project: ProjectRef, plan: Plan, plans: Plan[]): void {
  if (formatPlanErrors(plan)) throw new RalphError('bad-plan', `${plan.id} cannot run.\n${formatPlanErrors(plan)}`);
  const existingRun = findUnmergedRun(runner, project, plan.path);
  const siblings = existingRun?.parent ? listRunTree(runner.getContext(existingRun.id)) : [];
  const open = listOpenDependencies(plan, plans).filter(
    ({ path }) => !siblings.some((run) => run.plan?.path === path && run.integrated),
  );
  if (!open.length) return;
  const remediation = `Run and merge ${open.length > 1 ? 'those' : 'that'} first, or run the whole phase.`;
  throw new RalphError(
    'dependency-open',
    `${plan.id} depends on ${formatList(open.map(({ id }) => id))}, not finished on this branch. ${remediation}`,
  );
}

/** For a run that has not started, makes the checks that `handleStart` would have made. */
export function requireStartableRun(runner: Runner, { run }: RunReader): void {
  if (!run.plan || isTaskPlan(run.plan) || run.state !== 'ready') return;
  const { chosen, plans } = readTarget(
    run.origin,
    { kind: 'plan', path: run.plan.path },
    getPlanningDirectory(run.origin),
  );
  for (const plan of chosen) requireStartable(runner, run.origin, plan, plans);
}
