import path from 'node:path';
import { mapDependants, sortByDependencies } from './graph';
import { parsePhaseName } from './names';
import type { Phase, Plan } from './types';

/** In the order of `plans`. Quick tasks belong to no phase. */
export function groupPlansIntoPhases(plans: Plan[]): Phase[] {
  return [...Map.groupBy(plans, (plan) => plan.folder)].flatMap(([directory, members]) => {
    const number = members[0]?.phase;
    return number
      ? [{ number, name: parsePhaseName(path.posix.basename(directory), number), folder: directory, plans: members }]
      : [];
  });
}

function countAgentTasks(plan: Plan): number {
  return plan.tasks.filter((task) => !task.human).length;
}

/** For each plan's path, the weight of the longest chain of unfinished plans that starts with it; 0 if it is finished. */
export function computeRemainingChainWeights(
  plans: Plan[],
  getWeight: (plan: Plan) => number = countAgentTasks,
): Map<string, number> {
  const openPlans = plans.filter((plan) => !plan.done);
  const dependants = mapDependants(openPlans);
  const chain = new Map(plans.map((plan) => [plan.path, plan.done ? 0 : getWeight(plan)]));
  for (const plan of sortByDependencies(openPlans).reverse()) {
    const after = (dependants.get(plan.path) ?? []).reduce(
      (maxWeight, { path }) => Math.max(maxWeight, chain.get(path) ?? 0),
      0,
    );
    chain.set(plan.path, (chain.get(plan.path) ?? 0) + after);
  }
  return chain;
}

/** The paths of the longest chain of unfinished plans, first to last. */
export function findCriticalPath(plans: Plan[]): string[] {
  const runnable = sortByDependencies(plans.filter((plan) => !plan.done));
  const chain = computeRemainingChainWeights(runnable);
  const dependants = mapDependants(runnable);
  const getChainWeight = (plan: Plan): number => chain.get(plan.path) ?? 0;
  const pickHeaviestPlan = (candidates: Plan[] = []): Plan | undefined =>
    candidates.toSorted((a, b) => getChainWeight(b) - getChainWeight(a))[0];
  const paths: string[] = [];
  for (let plan = pickHeaviestPlan(runnable); plan; plan = pickHeaviestPlan(dependants.get(plan.path)))
    paths.push(plan.path);
  return paths;
}

/** The files that both plans list. */
export function listSharedFiles(a: Plan, b: Plan): string[] {
  const otherFiles = new Set(b.files);
  return a.files.filter((file) => otherFiles.has(file));
}

/** The plan's direct dependencies that are not finished. */
export function listOpenDependencies(plan: Plan, plans: Plan[]): Plan[] {
  const dependencyPaths = new Set(plan.dependencies);
  return plans.filter((other) => dependencyPaths.has(other.path) && !other.done);
}

/** An error keeps a plan from running. */
export function hasErrors({ problems }: Plan): boolean {
  return problems.some(({ severity }) => severity === 'error');
}

/** Says, as an imperative, what makes a finished plan open again. */
export function describeReopening({ summaryPath, lacksCheckboxes }: Plan): string {
  if (lacksCheckboxes) return 'undo its merge, or change its tasks';
  return summaryPath ? `delete ${summaryPath}` : 'clear its checkboxes';
}
