// The Plans tree: groups, phases, plans and tasks.
import { formatPlanningRoot, getRoadmapPath } from '../../plans/formats/gsd/paths';
import type { Roadmap, RoadmapPhase } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { FORMATS } from '../../plans/formats/registry';
import { compareText, getPhaseSortKey } from '../../plans/model/names';
import { groupPlansIntoPhases, hasErrors } from '../../plans/model/phases';
import type { Phase, Plan, Task } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { isAccepted, isFinished } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { listAvailableActions } from '../../runs/policy/actions';
import { formatTaskState, getRunStateTerm } from '../../runs/report/describe';
import { pluralize, toSingleLine } from '../../util/format';
import {
  formatDependencyWait,
  formatRunState,
  getLiveTaskState,
  type Icon,
  joinInline,
  joinLines,
  listRunDetails,
  RUN_ICONS,
  TASK_ICONS,
  WARNING_ICON,
} from './labels';
import { findPhaseRun } from './lookups';
import { isOpenPlan, listPhaseOffers, listPlanOffers, listRunOffers } from './offers';
import { findPlanRun, findTaskProgress, hasWorkLeft, isUnpulled, type ProjectState } from './project-state';
import { findRoadmapPhaseRun, listUnplannedPhases } from './roadmap';
import type { Row } from './row';

const FINISHED_ICON: Icon = TASK_ICONS.verified;

const formatPhaseLabel = ({ number, name }: Phase | RoadmapPhase): string => `Phase ${number}${name && `: ${name}`}`;

function formatDoneCount(plans: Plan[]): string {
  return `${plans.filter((plan) => plan.done).length}/${plans.length}`;
}

/** A task's icon, state and reason. Null if the task is still pending. */
export function findTaskStatus(
  run: RunSummary | undefined,
  plan: Plan,
  index: number,
): { icon: Icon; state: string; reason: string } | null {
  const progress = findTaskProgress(run, plan, index);
  const gate = findOpenGate(run);
  if (gate?.task === index && progress?.state !== 'held') {
    return { icon: RUN_ICONS.waiting, state: 'needs you', reason: gate.title };
  }
  if (progress && progress.state !== 'pending') {
    return {
      icon: TASK_ICONS[getLiveTaskState(progress)],
      state: formatTaskState(progress),
      reason: progress.reason,
    };
  }
  const done = plan.done || plan.tasks[index]?.ticked;
  return done ? { icon: TASK_ICONS.approved, state: 'done', reason: '' } : null;
}

function buildTaskRow(project: ProjectState, plan: Plan, task: Task, index: number): Row {
  const run = findPlanRun(project, plan);
  const status = findTaskStatus(run, plan, index);
  const isStuck =
    run &&
    listAvailableActions(run).includes('accept') &&
    findTaskProgress(run, plan, index) === run.tasks.find((candidate) => !isAccepted(candidate));
  return {
    root: project.root,
    planPath: plan.path,
    runId: run?.id,
    key: String(index),
    label: toSingleLine(task.name),
    description: status?.state ?? (task.human ? 'for a person' : undefined),
    tooltip: joinLines(toSingleLine(task.name), status && joinInline(status.state, toSingleLine(status.reason, 400))),
    icon: status?.icon ?? (task.human ? { id: 'person' } : TASK_ICONS.pending),
    offers: findOpenGate(run)?.task === index ? ['review'] : isStuck ? ['accept'] : [],
    click: { file: plan.path, line: task.line },
  };
}

function getPlanStatus(project: ProjectState, plan: Plan, run: RunSummary | undefined): { icon: Icon; state: string } {
  if (run) return { icon: RUN_ICONS[run.state], state: formatRunState(project, run) };
  if (plan.done) return { icon: FINISHED_ICON, state: 'merged' };
  if (hasErrors(plan)) return { icon: RUN_ICONS.stuck, state: 'cannot run' };
  const wait = formatDependencyWait(project, plan);
  const hasWarnings = plan.problems.some(({ severity }) => severity === 'warning');
  const icon = hasWarnings ? WARNING_ICON : TASK_ICONS.pending;
  return { icon, state: wait ?? pluralize(plan.tasks.length, 'task') };
}

function buildPlanRow(project: ProjectState, plan: Plan): Row {
  const run = findPlanRun(project, plan);
  const { icon, state } = getPlanStatus(project, plan, run);
  const problems = plan.problems.filter(({ severity }) => severity !== 'info');
  const isInProgress = run !== undefined && !run.integrated && !['merged', 'queued'].includes(run.state);
  const expanded = isInProgress || (run !== undefined && run.id === project.localRunId);
  return {
    root: project.root,
    planPath: plan.path,
    runId: run?.id,
    // The editor remembers whether a row was expanded, so a plan that starts running needs a new row key.
    key: `${plan.path}:${expanded}`,
    label: plan.id,
    description: joinInline(state, toSingleLine(plan.title)),
    tooltip: joinLines(
      toSingleLine(plan.title, 400),
      plan.path,
      ...(run ? listRunDetails(project, run) : []),
      ...problems.slice(0, 5).map(({ line, message }) => `Line ${line}: ${toSingleLine(message, 400)}`),
    ),
    icon,
    offers: listPlanOffers(project, plan),
    click: { file: plan.path, line: problems.find(({ severity }) => severity === 'error')?.line ?? 1 },
    children: plan.tasks.length
      ? () => plan.tasks.map((task, index) => buildTaskRow(project, plan, task, index))
      : undefined,
    expanded,
  };
}

function buildPhaseRow(project: ProjectState, phase: Phase): Row {
  const run = findPhaseRun(project, phase.folder);
  const hasWork = hasWorkLeft(project, phase.folder);
  const isLive = run && (isUnpulled(project, run) || (hasWork && run.state !== 'merged' && run.state !== 'ready'));
  const liveRun = isLive ? run : undefined;
  const label = formatPhaseLabel(phase);
  const finished = phase.plans.filter((plan) => plan.done || (liveRun && findPlanRun(project, plan)?.integrated));
  const state =
    liveRun &&
    (isFinished(liveRun)
      ? formatRunState(project, liveRun)
      : liveRun.state === 'waiting'
        ? 'needs you'
        : getRunStateTerm(liveRun));
  return {
    root: project.root,
    phaseFolder: phase.folder,
    runId: run?.id,
    key: phase.folder,
    label,
    description: joinInline(`${finished.length}/${phase.plans.length}`, state),
    tooltip: joinLines(label, phase.folder, ...(liveRun ? listRunDetails(project, liveRun) : [])),
    icon: liveRun
      ? RUN_ICONS[liveRun.state]
      : phase.plans.every((plan) => plan.done)
        ? FINISHED_ICON
        : { id: 'layers' },
    offers: listPhaseOffers(project, phase),
    children: () => phase.plans.map((plan) => buildPlanRow(project, plan)),
    expanded: hasWork,
  };
}

function buildGroupRow({ root }: ProjectState, label: string, icon: string, plans: Plan[], children: () => Row[]): Row {
  const display = { label, description: formatDoneCount(plans), icon: { id: icon } };
  return { root, key: `${icon}:${label}`, ...display, children, expanded: plans.some(isOpenPlan) };
}

/** A phase of the roadmap that has no plans in the checkout. A milestone may be writing or running some. */
function buildUnplannedRow(project: ProjectState, roadmap: string, phase: RoadmapPhase): Row {
  const run = findRoadmapPhaseRun(project, roadmap, phase);
  const startedRun = run?.startedAt ? run : undefined;
  const label = formatPhaseLabel(phase);
  return {
    root: project.root,
    roadmap,
    runId: run?.id,
    key: phase.folder,
    label,
    description: startedRun ? formatRunState(project, startedRun) : 'no plans yet',
    tooltip: joinLines(label, ...(run ? listRunDetails(project, run) : ['Run Milestone has an agent plan it.'])),
    icon: startedRun ? RUN_ICONS[startedRun.state] : { id: 'circle-large-outline' },
    offers: run ? listRunOffers(project, run) : ['runMilestone'],
    click: { file: getRoadmapPath(roadmap), line: phase.line },
  };
}

function buildPhaseRows(project: ProjectState, plans: Plan[], roadmap?: Roadmap): Row[] {
  const planned = groupPlansIntoPhases(plans).map((phase) => ({
    number: phase.number,
    row: buildPhaseRow(project, phase),
  }));
  const unplanned = (roadmap ? listUnplannedPhases(project, roadmap) : []).map((phase) => ({
    number: phase.number,
    row: buildUnplannedRow(project, roadmap?.root ?? '', phase),
  }));
  return [...planned, ...unplanned]
    .sort((a, b) => compareText(getPhaseSortKey(a.number), getPhaseSortKey(b.number)))
    .map(({ row }) => row);
}

function buildPhaseAndQuickRows(project: ProjectState, plans: Plan[], roadmap?: Roadmap): Row[] {
  const quick = plans.filter((plan) => plan.phase === null);
  const buildQuickRows = (): Row[] => quick.map((plan) => buildPlanRow(project, plan));
  return [
    ...buildPhaseRows(project, plans, roadmap),
    ...(quick.length ? [buildGroupRow(project, 'Quick tasks', 'zap', quick, buildQuickRows)] : []),
  ];
}

/** Groups `plans` by `getKey`, with a group for `requiredKey` even if it is empty. */
function groupPlans(
  plans: Plan[],
  getKey: (plan: Plan) => string,
  requiredKey: string | undefined,
): [string, Plan[]][] {
  const groups = Map.groupBy(plans, getKey);
  return requiredKey === undefined || groups.has(requiredKey) ? [...groups] : [[requiredKey, []], ...groups];
}

function buildMilestoneRows(project: ProjectState, plans: Plan[], roadmap?: Roadmap): Row[] {
  return groupPlans(plans, (plan) => plan.milestone ?? '', roadmap && '').flatMap(([milestone, members]) => {
    const buildRows = (): Row[] => buildPhaseAndQuickRows(project, members, milestone ? undefined : roadmap);
    return milestone ? buildGroupRow(project, `Milestone ${milestone}`, 'archive', members, buildRows) : buildRows();
  });
}

function buildGsdRows(project: ProjectState, gsdPlans: Plan[]): Row[] {
  const { roadmap } = project;
  return groupPlans(gsdPlans, (plan) => plan.root, roadmap?.root).flatMap(([root, plans]) => {
    const buildRows = (): Row[] => buildMilestoneRows(project, plans, roadmap?.root === root ? roadmap : undefined);
    const name = formatPlanningRoot(root);
    return name ? buildGroupRow(project, name, 'list-tree', plans, buildRows) : buildRows();
  });
}

/** The rows of a format that has no phases. */
function buildFlatRows(project: ProjectState, plans: Plan[]): Row[] {
  const buildRows = (archived: boolean): Row[] =>
    plans.filter((plan) => plan.archived === archived).map((plan) => buildPlanRow(project, plan));
  const archivedPlans = plans.filter(({ archived }) => archived);
  const archiveRow = buildGroupRow(project, 'Archived', 'archive', archivedPlans, () => buildRows(true));
  return [...buildRows(false), ...(archivedPlans.length ? [archiveRow] : [])];
}

export function buildPlanRows(project: ProjectState): Row[] {
  return FORMATS.flatMap(({ id, title }) => {
    const plans = project.plans.filter(({ format }) => format === id);
    if (id === 'gsd') return buildGsdRows(project, plans);
    return plans.length ? buildGroupRow(project, title, 'checklist', plans, () => buildFlatRows(project, plans)) : [];
  });
}
