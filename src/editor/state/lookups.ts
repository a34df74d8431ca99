// Lookups in a project's runs and plans. Every row makes several, so each list is indexed once. A list is never mutated.
import type { Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { createRunFinder, type Finder } from '../../runs/model/tree';
import { memoize } from '../../util/memoize';

type Runs = { readonly runs: RunSummary[] };
type Plans = { readonly plans: Plan[] };

const getRunIndex = memoize((runs: RunSummary[]) => ({
  find: createRunFinder(runs),
  byPlanPath: Map.groupBy(runs, ({ plan }) => plan?.path),
  byPhaseDirectory: Map.groupBy(runs, ({ phase }) => phase?.folder),
}));

const getPlanIndex = memoize((plans: Plan[]) => ({
  byPath: new Map(plans.map((plan) => [plan.path, plan])),
  byDirectory: Map.groupBy(plans, ({ folder }) => folder),
}));

export function getRunFinder({ runs }: Runs): Finder<RunSummary> {
  return getRunIndex(runs).find;
}

export function findRunById(project: Runs, id: string | null | undefined): RunSummary | undefined {
  return (id && getRunFinder(project)(id)) || undefined;
}

export function findLatestPlanRun({ runs }: Runs, planPath: string): RunSummary | undefined {
  return getRunIndex(runs).byPlanPath.get(planPath)?.[0];
}

/** The phase's latest run, unless that is discarded. */
export function findPhaseRun({ runs }: Runs, directory: string): RunSummary | undefined {
  const run = getRunIndex(runs).byPhaseDirectory.get(directory)?.[0];
  return run?.state === 'discarded' ? undefined : run;
}

export function findPlan({ plans }: Plans, planPath: string | null | undefined): Plan | undefined {
  return planPath ? getPlanIndex(plans).byPath.get(planPath) : undefined;
}

export function listPlansInDirectory({ plans }: Plans, directory: string): Plan[] {
  return getPlanIndex(plans).byDirectory.get(directory) ?? [];
}
