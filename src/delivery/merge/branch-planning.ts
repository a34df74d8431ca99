// A plan is done on a branch only if its work is there, although untracked planning files are shared by all branches.
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../../client/client';
import { getCurrentBranch, resolveRevision } from '../../git/repository';
import { type BranchPlanning, loadBranchPlanning } from '../../planning/origin-planning';
import { createPlanMatcher } from '../../planning/plan-matcher';
import type { Plan } from '../../plans/model/types';
import { setPlanningDirectory } from '../../run-context/planning-directory';
import type { Origin } from '../../runs/model/events';
import type { RunSummary } from '../../runs/model/model';
import { findRootRun } from '../../runs/model/tree';
import { type DeliveredReports, listDeliveredReports, type RunList } from '../progress/delivered-reports';
import { isReverted } from './merge-state';

/** For each run and branch. Every request and every poll of the editor asks again. */
const lastObservations = new Map<string, { commits: string; isAbsent: Promise<boolean> }>();

/**
 * Whether the branch has the work of `plan`, which `root` delivered. The journal has that for the run's own branch. Any
 * other may have only some of the plans of `root`, so git is asked about each.
 */
async function hasWork(
  repository: RunList,
  { checkout, branch }: Origin,
  root: RunSummary,
  plan: RunSummary,
): Promise<boolean> {
  if (root.origin.branch === branch) return root.state === 'merged';
  const [run, commit] = [repository.findRun(plan.id), repository.findRun(root.id)?.delivery?.commit];
  const tip = await resolveRevision(checkout, `refs/heads/${branch}`);
  if (!tip || !run || !commit || run.head === run.base) return true;
  const [key, commits] = [`${run.id} ${branch}`, `${commit} ${tip}`];
  if (lastObservations.get(key)?.commits !== commits) {
    const delivery = { commit, source: run.head, changes: [{ from: run.base, to: run.head }] };
    // If git lacks the commits, as for a pull request that was not fetched, the report is believed.
    lastObservations.set(key, { commits, isAbsent: isReverted(run, delivery, tip).catch(() => false) });
  }
  return !(await lastObservations.get(key)?.isAbsent);
}

/** Lists the untracked reports in the checkout whose work is not on `origin.branch`. */
async function listReportsWithoutWork(repository: RunList, origin: Origin): Promise<string[]> {
  const deliveries = listDeliveredReports(repository, origin);
  const isMergedHere = ({ run }: DeliveredReports): boolean =>
    run.state === 'merged' && run.origin.branch === origin.branch;
  const reports = new Set(deliveries.flatMap((delivery) => (isMergedHere(delivery) ? [] : delivery.listUnedited())));
  for (const { run, plansByFile } of deliveries)
    for (const [file, plans] of plansByFile) {
      if (!reports.has(file)) continue;
      const results = await Promise.all(plans.map((plan) => hasWork(repository, origin, run, plan)));
      if (results.every(Boolean)) reports.delete(file);
    }
  return [...reports];
}

/** Like `listReportsWithoutWork`, for the branch that a frontend's project has checked out. */
export async function listCheckoutReportsWithoutWork(client: Client): Promise<string[]> {
  const { project, stateDirectory, findRun } = client;
  const runs = client.list();
  const branch = runs.length ? await getCurrentBranch(project.checkout).catch(() => null) : null;
  return branch
    ? listReportsWithoutWork({ stateDirectory, findRun, listRuns: () => runs }, { ...project, branch })
    : [];
}

export function reopenPlans(plans: Plan[], reports: string[]): Plan[] {
  return reports.length
    ? plans.map((plan) => (plan.summaryPath && reports.includes(plan.summaryPath) ? { ...plan, done: false } : plan))
    : plans;
}

/** Marks a plan that lacks checkboxes as done if the checked-out branch has the work of a run of the same tasks. */
export async function markMergedPlans(client: Client, plans: Plan[]): Promise<Plan[]> {
  if (!plans.some(({ lacksCheckboxes }) => lacksCheckboxes)) return plans;
  const { project, stateDirectory, findRun } = client;
  const branch = await getCurrentBranch(project.checkout).catch(() => null);
  if (!branch) return plans;
  const runs = client.list();
  const repository = { stateDirectory, findRun, listRuns: () => runs };
  const findPlan = createPlanMatcher(plans);
  const listTaskNames = ({ tasks }: Plan | RunSummary): string[] => tasks.map(({ name }) => name);
  const mergedPlans = new Set<Plan>();
  for (const run of runs.filter(({ state }) => state === 'merged')) {
    const plan = findPlan(run);
    if (!plan?.lacksCheckboxes || !isDeepStrictEqual(listTaskNames(plan), listTaskNames(run))) continue;
    const root = findRootRun(run, client.findSummary);
    if (await hasWork(repository, { ...project, branch }, root, run)) mergedPlans.add(plan);
  }
  return plans.map((plan) => (mergedPlans.has(plan) ? { ...plan, done: true } : plan));
}

/** Captures the snapshot that the workflows of `origin` read from now on. */
export async function refreshPlanningSnapshot(repository: RunList, origin: Origin): Promise<BranchPlanning> {
  const planning = await loadBranchPlanning(origin, await listReportsWithoutWork(repository, origin));
  setPlanningDirectory(origin, planning.directory);
  return planning;
}
