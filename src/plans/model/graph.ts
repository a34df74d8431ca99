import type { Plan } from './types';

export function addToGroup<T>(groups: Map<string, T[]>, key: string, item: T): void {
  if (!groups.get(key)?.push(item)) groups.set(key, [item]);
}

/** For each plan's path, the plans that depend on it directly. */
export function mapDependants(plans: Plan[]): Map<string, Plan[]> {
  const dependants = new Map(plans.map((plan) => [plan.path, [] as Plan[]]));
  for (const plan of plans) for (const dependency of plan.dependencies) dependants.get(dependency)?.push(plan);
  return dependants;
}

/** Sorts plans topologically. Plans that are in a cycle, or depend on one, are omitted. */
export function sortByDependencies(plans: Plan[]): Plan[] {
  const dependants = mapDependants(plans);
  const pendingCounts = new Map(
    plans.map((plan) => [plan, plan.dependencies.filter((path) => dependants.has(path)).length]),
  );
  const order = plans.filter((plan) => pendingCounts.get(plan) === 0);
  for (const plan of order) {
    for (const dependant of dependants.get(plan.path) ?? []) {
      pendingCounts.set(dependant, (pendingCounts.get(dependant) ?? 0) - 1);
      if (pendingCounts.get(dependant) === 0) order.push(dependant);
    }
  }
  return order;
}

/** Returns the shortest dependency cycle through `start`, or null. */
export function findDependencyCycle(start: Plan, byPath: Map<string, Plan>): Plan[] | null {
  const reachedFrom = new Map<Plan, Plan | undefined>([[start, undefined]]);
  for (const plan of reachedFrom.keys()) {
    if (plan.dependencies.includes(start.path)) {
      const cycle = [start];
      for (let step: Plan | undefined = plan; step; step = reachedFrom.get(step)) cycle.push(step);
      return cycle.reverse();
    }
    for (const path of plan.dependencies) {
      const next = byPath.get(path);
      if (next && !reachedFrom.has(next)) reachedFrom.set(next, plan);
    }
  }
  return null;
}
