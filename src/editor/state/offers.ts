// The actions offered for each run, plan and phase. They form a tree row's `contextValue`, which the menus in
// package.json test.
import { isTaskPlan } from '../../plans/formats/task';
import { hasErrors } from '../../plans/model/phases';
import type { Phase, Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { findSubjectPath, isActive, isFinished, isInReview } from '../../runs/model/queries';
import { findBranchOwner } from '../../runs/model/review-items';
import { isGroup } from '../../runs/model/tree';
import { listAvailableActions } from '../../runs/policy/actions';
import { type Action, decideRequest } from '../../runs/policy/decide';
import { formatDependencyWait } from './labels';
import { findPhaseRun, getRunFinder } from './lookups';
import { countOpenItems, findPlanRun, findUnpulledRun, hasWorkLeft, type ProjectState } from './project-state';

export type Offer =
  | Action
  | 'run'
  | 'finished'
  | 'changes'
  | 'worktree'
  | 'artifacts'
  | 'generate'
  | 'preview'
  | 'generatePhase'
  | 'runPhase'
  | 'runMilestone'
  | 'mayRunOnActions'
  | 'graph'
  | 'report'
  | 'editPlan'
  | 'requestChanges'
  | 'addTests'
  | 'runApp'
  | 'toCheck';

function listEnabledOffers(offers: Partial<Record<Offer, boolean>>): Offer[] {
  return (Object.keys(offers) as Offer[]).filter((offer) => offers[offer]);
}

export function isOpenPlan(plan: Plan): boolean {
  return !plan.done && !plan.archived;
}

/** The actions that the run's state allows, except merging a worktree that has no changes. */
export function listOfferedActions(project: ProjectState, run: RunSummary): Action[] {
  return listAvailableActions(run, getRunFinder(project)).filter(
    (action) => action !== 'merge' || run.state !== 'ready' || project.manuallyChangedRunIds.includes(run.id),
  );
}

/** A New Task has no plan file. */
export function canEditPlan({ state, plan, damage }: RunSummary): boolean {
  return state === 'stuck' && !damage && Boolean(plan) && !isTaskPlan(plan);
}

/** Whether the branch that has the latest version of the run's work accepts a change request. */
export function canRequestChanges(project: ProjectState, run: RunSummary): boolean {
  const find = getRunFinder(project);
  return !run.remoteSession && !decideRequest('request-changes', { run: findBranchOwner(run, find), find });
}

/** A halted milestone's worktree has its finished phases. */
function canRunApp(run: RunSummary): boolean {
  const isHaltedMilestone = run.kind === 'milestone' && !isActive(run) && run.state !== 'ready';
  return run.hasWorktree && !run.parent && (isFinished(run) || isInReview(run) || isHaltedMilestone);
}

export function listRunOffers(project: ProjectState, run: RunSummary): Offer[] {
  const start = run.milestone ? 'runMilestone' : run.phase ? 'runPhase' : 'start';
  return [
    ...listOfferedActions(project, run).map((action) => (action === 'start' ? start : action)),
    ...listEnabledOffers({
      run: true,
      finished: isFinished(run),
      changes: run.state !== 'ready' || run.iteration > 0,
      worktree: run.hasWorktree,
      mayRunOnActions:
        !run.parent &&
        !run.remoteSession &&
        findSubjectPath(run) !== undefined &&
        listAvailableActions(run).includes('resume'),
      editPlan: canEditPlan(run),
      requestChanges: !run.parent && canRequestChanges(project, run),
      addTests: !run.parent && !run.remoteSession && !decideRequest('add-tests', { run, find: getRunFinder(project) }),
      runApp: canRunApp(run),
      artifacts: run.kind === 'prp',
      graph: isGroup(run) && !run.phase?.queue && (run.kind === 'milestone' || !run.parent || run.children.length > 0),
      report: !run.parent && run.kind !== 'prp' && run.state !== 'ready',
      toCheck: !run.parent && countOpenItems(project, run) > 0,
    }),
  ];
}

export function listPlanOffers(project: ProjectState, plan: Plan): Offer[] {
  const run = findPlanRun(project, plan);
  const runnable = isOpenPlan(plan) && !hasErrors(plan);
  return [
    ...(run ? listRunOffers(project, run).filter((offer) => offer !== 'start') : []),
    ...listEnabledOffers({
      generate: runnable && !(run && isFinished(run)),
      start: runnable && (!run || run.state === 'ready') && !formatDependencyWait(project, plan),
      preview: true,
    }),
  ];
}

export function listPhaseOffers(project: ProjectState, phase: Phase): Offer[] {
  const run = findPhaseRun(project, phase.folder);
  const hasWork = hasWorkLeft(project, phase.folder);
  const idle =
    hasWork && (!run || run.state === 'ready' || run.state === 'merged') && !findUnpulledRun(project, phase.folder);
  const offersFromRun = run && (hasWork || run.state === 'merged') ? listRunOffers(project, run) : [];
  return [
    ...new Set([
      ...offersFromRun,
      ...listEnabledOffers({ generatePhase: idle && phase.plans.some(isOpenPlan), runPhase: idle, graph: true }),
    ]),
  ];
}
