// Finds the plan that a run executed. A renamed or archived directory changes a plan's path, and another plan may
// then reuse that path.
import path from 'node:path';
import { getPlanFormat } from '../plans/formats/registry';
import type { Plan } from '../plans/model/types';
import type { RunSummary } from '../runs/model/model';

export type PlanMatcher = (run: Pick<RunSummary, 'plan' | 'title'>) => Plan | undefined;

const getStableId = ({ path: file, id }: Pick<Plan, 'path' | 'id'>): string =>
  getPlanFormat(file).getStableId?.(id) ?? id;

/** Whether the run's plan has been archived, and `plan`, which has its path, is a later one. */
export function hasReusedPath({ plan: runPlan }: Pick<RunSummary, 'plan'>, plan: Plan): boolean {
  return plan.predecessors?.some((id) => runPlan?.predecessors?.includes(id) === false) ?? false;
}

export function createPlanMatcher(plans: Plan[]): PlanMatcher {
  const plansById = Map.groupBy(plans, getStableId);
  return ({ plan, title }) => {
    if (!plan) return undefined;
    const candidates = (plansById.get(getStableId(plan)) ?? []).filter(
      ({ id, archived }) => !(archived && plan.predecessors?.includes(id)),
    );
    // The run's plan is the first that was archived since the run was created. Any other has reused its name.
    const archivedPlan = plan.predecessors && candidates.find(({ archived }) => archived);
    if (archivedPlan) return archivedPlan;
    const sameTitle = candidates.filter((candidate) => candidate.title === title);
    const hasSamePath = (candidate: Plan): boolean => candidate.path === plan.path;
    return (
      sameTitle.find(hasSamePath) ??
      sameTitle.find(({ folder }) => path.posix.basename(folder) === path.posix.basename(plan.folder)) ??
      sameTitle.find(({ folder }) => path.posix.dirname(folder) === path.posix.dirname(plan.folder)) ??
      sameTitle.findLast(({ archived }) => archived) ??
      candidates.find(hasSamePath)
    );
  };
}
