// Project queries shared by every view. Nothing in this directory imports `vscode`, so it is unit-testable.
import type { SandboxGrant } from '../../config/schema';
import { getSourcePlanDirectory } from '../../planning/source-plan';
import { listUnverifiedPhases, type Roadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Plan } from '../../plans/model/types';
import type { ArtifactRef } from '../../prp/paths';
import type { Run, RunSummary, TaskProgress } from '../../runs/model/model';
import { findSubjectPath, isActive, isClosed, isInReview } from '../../runs/model/queries';
import { findOpenGate, listRunItems } from '../../runs/model/questions';
import { findRootRun, flattenRunTree, listChildRuns, listSkippedRuns } from '../../runs/model/tree';
import { findRunTarget } from '../../runs/policy/targets';
import { findLatestPlanRun, findPhaseRun, findPlan, findRunById, getRunFinder, listPlansInDirectory } from './lookups';

export interface ProjectState {
  readonly root: string;
  readonly name: string;
  readonly plans: Plan[];
  /** Absent if the roadmap is missing or unreadable. */
  readonly roadmap?: Roadmap;
  /** Newest first. */
  readonly runs: RunSummary[];
  readonly artifacts: ArtifactRef[];
  /** The run whose worktree this window is opened on. */
  readonly localRunId: string | null;
  /** Ids of unstarted runs whose worktrees have manual changes. */
  readonly manuallyChangedRunIds: string[];
  /** Ids of the runs that were merged on GitHub and are not pulled yet, with their descendants. */
  readonly unpulledRunIds: string[];
  run(id: string): Run | null;
}

/** What a command acts on. Tree rows, CodeLenses, notifications and panels all pass one. */
export interface CommandTarget {
  root: string;
  runId?: string;
  planPath?: string;
  phaseFolder?: string;
  /** The planning directory that contains a ROADMAP.md. */
  roadmap?: string;
  iteration?: number;
  /** Two commits, for Show Changes. */
  diff?: { from: string; to: string };
  /** The changed files or artifacts to show, relative to the project directory. */
  paths?: string[];
  /** The one-based line to reveal in the first of `paths`. */
  line?: number;
  /** For Add Tests. Without it, all surviving mutants are sent. */
  mutantId?: string;
  /** For Allow in Sandbox. */
  grant?: SandboxGrant;
}

/** A partial merge is a run of the same kind as its milestone, and is excluded here. */
export const isMilestone = ({ milestone }: RunSummary): boolean => Boolean(milestone && !milestone.part);

export const findLocalRun = (project: ProjectState): RunSummary | undefined => findRunById(project, project.localRunId);

export function listLocalRuns(projects: ProjectState[]): { project: ProjectState; run: RunSummary }[] {
  return projects.flatMap((project) => {
    const run = findLocalRun(project);
    return run ? { project, run } : [];
  });
}

export function isUnpulled({ unpulledRunIds }: Pick<ProjectState, 'unpulledRunIds'>, run: RunSummary): boolean {
  return unpulledRunIds.includes(run.id);
}

/** An unpulled run whose subject is `directory` or is inside it. A start of `directory` would repeat its work. */
export function findUnpulledRun(
  project: Pick<ProjectState, 'runs' | 'unpulledRunIds'>,
  directory: string,
): RunSummary | undefined {
  const run = project.runs.find(
    (candidate) => isUnpulled(project, candidate) && `${findSubjectPath(candidate)}/`.startsWith(`${directory}/`),
  );
  return run && findRootRun(run, getRunFinder(project));
}

/** A plan's latest run, unless it is obsolete: the plan was finished some other way, or reopened after its merge. */
export function findPlanRun(
  project: Pick<ProjectState, 'runs' | 'unpulledRunIds'>,
  plan: Plan,
): RunSummary | undefined {
  const run = findLatestPlanRun(project, plan.path);
  const isObsolete = run && plan.done !== (run.state === 'merged') && !isActive(run) && !isUnpulled(project, run);
  return isObsolete || run?.state === 'discarded' ? undefined : run;
}

/** The directory that has the authoritative copy of a plan. At its phase's plan gate, a plan has no run yet. */
export function getPlanSourceDirectory(project: Pick<ProjectState, 'root' | 'runs'>, planPath: string): string {
  const phase = project.runs.find((run) => run.phase && planPath.startsWith(`${run.phase.folder}/`) && !isClosed(run));
  return getSourcePlanDirectory(project.root, planPath, phase?.id ?? null, getRunFinder(project));
}

export function listProjectRunTree(project: Pick<ProjectState, 'runs'>, run: RunSummary): RunSummary[] {
  return flattenRunTree(run, getRunFinder(project));
}

export function listProjectChildRuns(project: ProjectState, run: RunSummary): RunSummary[] {
  return listChildRuns(run, getRunFinder(project)).filter(({ parent }) => parent === run.id);
}

export function getRootRun(project: ProjectState, run: RunSummary): RunSummary {
  return findRootRun(run, getRunFinder(project));
}

/** The number of open review items in `run` and its descendants. */
export function countOpenItems(project: Pick<ProjectState, 'runs'>, run: RunSummary): number {
  const items = isClosed(run) ? [] : listProjectRunTree(project, run).flatMap(listRunItems);
  return items.filter(({ state }) => state === 'open').length;
}

/** The number of open review items in the whole project. */
export function countProjectOpenItems(project: ProjectState): number {
  return project.runs.reduce((sum, run) => sum + (run.parent ? 0 : countOpenItems(project, run)), 0);
}

/** The run's progress on the task at `index` in `plan`, which may have been edited since the run started. */
export function findTaskProgress(run: RunSummary | undefined, plan: Plan, index: number): TaskProgress | undefined {
  const name = plan.tasks[index]?.name;
  return run?.tasks[index]?.name === name ? run?.tasks[index] : run?.tasks.find((task) => task.name === name);
}

/** Whether a run of the phase has anything to do: a plan, or the verification of those that were merged one by one. */
export function hasWorkLeft(project: ProjectState, directory: string): boolean {
  const { root, roadmap } = project;
  const phasePlans = listPlansInDirectory(project, directory).filter((plan) => !plan.archived && !plan.leftOutOfPhase);
  return (
    phasePlans.some(({ done }) => !done) || (!!roadmap && listUnverifiedPhases(root, roadmap, phasePlans).length > 0)
  );
}

/** Whether `run` is still the current run of its plan, phase or issue. */
function isCurrent(project: ProjectState, run: RunSummary): boolean {
  // A milestone's plans may be an agent's, which the checkout does not have.
  if (run.kind === 'prp' || findRunTarget(run) || getRootRun(project, run).milestone) return true;
  if (run.plan) {
    const plan = findPlan(project, run.plan.path);
    return plan !== undefined && findPlanRun(project, plan) === run;
  }
  const directory = run.phase?.folder ?? '';
  return hasWorkLeft(project, directory) && findPhaseRun(project, directory) === run;
}

export interface LiveRuns {
  running: RunSummary[];
  limited: RunSummary[];
  waiting: RunSummary[];
  /** Runs that have no work left to do, and have unresolved review items. */
  inReview: RunSummary[];
  stuck: RunSummary[];
  interrupted: RunSummary[];
  paused: RunSummary[];
  /** Stop halts every member of a group, so only the group is listed. */
  stopped: RunSummary[];
  /** Merged on GitHub, and not pulled yet. */
  unpulled: RunSummary[];
  /** Finished, and neither merged nor sent as a pull request. */
  done: RunSummary[];
}

/** The current runs, by state. A group is not counted in the same state as one of its members. */
export function groupLiveRuns(project: ProjectState): LiveRuns {
  const listRunsInState = (state: RunSummary['state']): RunSummary[] =>
    project.runs.filter(
      (run) => run.state === state && !listProjectChildRuns(project, run).some((child) => child.state === state),
    );
  const isCurrentRun = (run: RunSummary): boolean => isCurrent(project, run);
  const skippedRuns = new Set(listSkippedRuns(project.runs, getRunFinder(project)));
  const isStoppedItself = (run: RunSummary): boolean =>
    run.state === 'stopped' && findRunById(project, run.parent)?.state !== 'stopped' && !skippedRuns.has(run);
  return {
    running: [...listRunsInState('running'), ...listRunsInState('queued').filter(isActive)],
    limited: listRunsInState('limited'),
    waiting: project.runs.filter(findOpenGate),
    inReview: project.runs.filter((run) => !run.parent && isInReview(run)),
    stuck: listRunsInState('stuck').filter(isCurrentRun),
    interrupted: listRunsInState('interrupted').filter(isCurrentRun),
    paused: listRunsInState('paused').filter(isCurrentRun),
    stopped: project.runs.filter(isStoppedItself).filter(isCurrentRun),
    unpulled: project.runs.filter((run) => !run.parent && isUnpulled(project, run)),
    done: project.runs.filter((run) => run.state === 'done' && !run.parent && !run.pullRequest).filter(isCurrentRun),
  };
}
