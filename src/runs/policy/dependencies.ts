// Which runs depend on which, by the plans' `depends_on` and the roadmap's "Depends on" lines.
import type { RunSummary } from '../model/model';
import { type Finder, flattenRunTree } from '../model/tree';

/** Maps a plan's path to the paths of the plans that it needs directly. */
export type PlanDependencies = Map<string, string[]>;

export function buildPlanDependencies(
  plans: { path: string; folder: string; dependencies: string[] }[],
  phases: { number: string; folder: string; dependsOn: string[] }[],
): PlanDependencies {
  const plansByDirectory = Map.groupBy(plans, ({ folder }) => folder);
  const pathsByPhase = new Map(
    phases.map(({ number, folder }) => [number, plansByDirectory.get(folder)?.map(({ path }) => path) ?? []]),
  );
  const requiredByDirectory = new Map(
    phases.map(({ folder, dependsOn }) => [folder, dependsOn.flatMap((number) => pathsByPhase.get(number) ?? [])]),
  );
  return new Map(
    plans.map(({ path, folder, dependencies }) => [
      path,
      [...dependencies, ...(requiredByDirectory.get(folder) ?? [])],
    ]),
  );
}

export function listPlanPaths(run: RunSummary, find: Finder<RunSummary>): string[] {
  return flattenRunTree(run, find).flatMap(({ plan }) => plan?.path ?? []);
}

/** Lists the plans outside `planPaths` that one of them needs. */
export function listRequiredPlans(planPaths: string[], dependencies: PlanDependencies): Set<string> {
  return new Set(planPaths.flatMap((path) => dependencies.get(path) ?? [])).difference(new Set(planPaths));
}
