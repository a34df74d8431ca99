// Checks the dependencies between deliveries against git, for Merge and Undo.
import { isAncestor } from '../../git/repository';
import { loadBranchPlanning } from '../../planning/origin-planning';
import { createPlanMatcher, type PlanMatcher } from '../../planning/plan-matcher';
import { findRoadmapRoot } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Plan } from '../../plans/model/types';
import type { RunReader, RunRepository } from '../../run-context/context';
import type { Origin } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { flattenRunTree } from '../../runs/model/tree';
import {
  buildPlanDependencies,
  listPlanPaths,
  listRequiredPlans,
  type PlanDependencies,
} from '../../runs/policy/dependencies';
import { isRunInProject } from '../../runs/policy/requests';
import { RalphError, tryOrNull } from '../../util/errors';
import { detectMergeStateChange } from './merge-state';

export interface PlanGraph {
  plans: Plan[];
  findPlan: PlanMatcher;
  dependencies: PlanDependencies;
}

export async function readPlanGraph(origin: Origin): Promise<PlanGraph> {
  const planning = await loadBranchPlanning(origin);
  const plans = planning.readPlans();
  const phases = tryOrNull(() => planning.readRoadmap(findRoadmapRoot(planning.directory)).phases) ?? [];
  return { plans, findPlan: createPlanMatcher(plans), dependencies: buildPlanDependencies(plans, phases) };
}

/** Lists the root runs that have been merged into the branch of `origin` at some time, newest first. */
export function listDeliveredRuns(services: RunRepository, origin: Origin): Run[] {
  return services
    .listRuns()
    .filter((run) => !run.parent && isRunInProject(run, origin) && run.origin.branch === origin.branch)
    .filter((run) => run.state === 'merged' || run.undoCommit)
    .map(({ id }) => services.getRun(id));
}

/** Lists the plans that `run` executed and that are not archived. */
export function listCurrentPlans(run: Run, services: RunRepository, findPlan: PlanMatcher): Plan[] {
  return flattenRunTree(run, services.getRun)
    .flatMap((member) => findPlan(member) ?? [])
    .filter(({ archived }) => !archived);
}

/** Whether git has the work of a run that was merged at some time, whatever the journal last recorded. */
async function isOnBranch(run: Run): Promise<boolean> {
  const change = await detectMergeStateChange(run);
  return change ? change.type === 'merged' : run.state === 'merged';
}

/** Lists the other runs whose work is on the user's branch and needs a plan of this run. */
export async function listMergedDependants({ run, services }: RunReader): Promise<Run[]> {
  const others = listDeliveredRuns(services, run.origin).filter(({ id }) => id !== run.id);
  if (!others.length) return [];
  const { findPlan, dependencies } = await readPlanGraph(run.origin);
  const listPaths = (root: Run): string[] => listCurrentPlans(root, services, findPlan).map(({ path }) => path);
  const planPaths = new Set(listPaths(run));
  const dependants: Run[] = [];
  for (const other of others) {
    const isDependant = !listRequiredPlans(listPaths(other), dependencies).isDisjointFrom(planPaths);
    if (isDependant && (await isOnBranch(other))) dependants.push(other);
  }
  return dependants;
}

/** Throws `blocked` if the run was built on a delivery that it needs and that has since left the user's branch. */
export async function requireDependenciesOnBranch({ run, services }: RunReader): Promise<void> {
  const others = listDeliveredRuns(services, run.origin).filter(({ id }) => id !== run.id);
  if (!others.length) return;
  const { findPlan, dependencies } = await readPlanGraph(run.origin);
  const unmet = listRequiredPlans(listPlanPaths(run, services.getRun), dependencies);
  for (const other of others) {
    const required = listCurrentPlans(other, services, findPlan).filter(({ path }) => unmet.has(path));
    if (!required.length) continue;
    // The newest delivery of a plan decides.
    for (const { path } of required) unmet.delete(path);
    if ((await isOnBranch(other)) || !(await wasBuiltOn(run, other))) continue;
    // After a complete undo, a plan that is done again was finished by other means.
    if (other.state !== 'merged' && !other.needsProgressUpdate && required.every(({ done }) => done)) continue;
    const remediation = other.state === 'discarded' ? 'Run and merge that' : `Merge that again (${other.id})`;
    throw new RalphError(
      'blocked',
      `It depends on ${formatRunLabel(other)}, which is no longer on ${run.origin.branch}. ${remediation}, then merge this.`,
    );
  }
}

/** A run that started after the undo of `dependency` never had its work, and its user was warned. */
async function wasBuiltOn(run: Run, { undoCommit, delivery }: Run): Promise<boolean> {
  const mergeCommit = delivery?.commit ?? null;
  const contains = async (commit: string | null): Promise<boolean> =>
    commit !== null && (await isAncestor(run.origin.checkout, commit, run.base).catch(() => false));
  // After a reset, `undoCommit` is older than the merge.
  const isReset =
    undoCommit && mergeCommit && (await isAncestor(run.origin.checkout, undoCommit, mergeCommit).catch(() => false));
  return isReset ? contains(mergeCommit) : !(await contains(undoCommit));
}
