import type { Client } from '../../client/client';
import type { Run, TaskProgress } from '../../runs/model/model';
import { formatRunLabel, listAllIterations } from '../../runs/model/queries';
import { cacheFinder, flattenRunTree, isGroup, listAllMembers } from '../../runs/model/tree';
import { getProofLabel, getRunStateTerm } from '../../runs/report/describe';
import { isNearIterationLimit } from '../../runs/report/terms';
import { type Control, controlSchema, type PlanRow, type RunView } from '../../webview/protocol/views';
import { countTasks, getLiveTaskState } from '../state/labels';
import { listOfferedActions, listRunOffers, type Offer } from '../state/offers';
import { countOpenItems } from '../state/project-state';
import { listBlockers } from './blockers';
import { findDiffRange } from './changes';
import type { PanelProject } from './host';
import { buildCheckRow, buildHistoryRows } from './run-history';
import { getRunHeading, listRunWarnings, toLink } from './subject';

const CHECKING_REASON = 'The next task starts while these checks run, and is rolled back if one fails.';

export function buildRunView(project: PanelProject, client: Client, run: Run): RunView {
  const findRun = cacheFinder(client.findRun);
  const runTree = flattenRunTree(run, findRun);
  const parent = run.parent ? findRun(run.parent) : null;
  const actions = listOfferedActions(project, run);
  const iterations = runTree.flatMap(listAllIterations);
  const timeline = buildHistoryRows(run, actions.includes('rewind'));
  const blockers = listBlockers(run, runTree.slice(1));
  const stuckActions = blockers.find(({ isPanelRun }) => isPanelRun)?.stuckActions ?? [];
  return {
    kind: 'run',
    runKind: run.kind,
    hasGraph: isGroup(run) && !run.phase?.queue,
    ...getRunHeading(run),
    state: run.state,
    stateTerm: getRunStateTerm(run),
    reason: run.reason,
    limitedUntil: run.limitedUntil,
    costUsd: run.costUsd,
    branch: run.branch,
    originBranch: run.origin.branch,
    issue: toLink(run.issue),
    pullRequest: toLink(run.pullRequest),
    jobUrl: run.jobUrl,
    parent: parent && { runId: parent.id, label: formatRunLabel(parent) },
    planPath: run.plan?.path ?? null,
    controls: listRunControls(project, run).filter((control) => !stuckActions.includes(control)),
    canAddNote: actions.includes('note'),
    canRewindToStart: actions.includes('rewind') && run.head !== run.base,
    hasChanges: findDiffRange(run) !== null,
    hasWorktree: run.hasWorktree,
    blockers,
    openItemCount: countOpenItems(project, run),
    hasReview: listRunOffers(project, run).includes('report'),
    warnings: listRunWarnings(run),
    tally: countTasks(runTree.flatMap((member) => member.tasks)),
    workedMs: iterations.reduce((sum, { startedAt, endedAt }) => sum + getElapsedMs(startedAt, endedAt), 0),
    iterations: iterations.length || run.iteration,
    maxIterations: !isGroup(run) && isNearIterationLimit(run.iteration, run.maxIterations) ? run.maxIterations : 0,
    verification: (run.phase && run.verification?.status) || null,
    tasks: run.tasks.map((task, index) => buildTaskRow(run, task, index)),
    plans: listAllMembers(run, findRun).map((child) => buildPlanRow(child, flattenRunTree(child, findRun))),
    redAtBase: run.baseline.filter(({ outcome }) => outcome !== 'passed').map(buildCheckRow),
    mergeChecks: run.pendingMerge?.checks.map(buildCheckRow) ?? [],
    timeline,
  };
}

export function listRunControls(project: PanelProject, run: Run): Control[] {
  return toControls([...listOfferedActions(project, run), ...listRunOffers(project, run)]);
}

export function toControls(actions: Offer[]): Control[] {
  return controlSchema.options.filter((control) => actions.includes(control));
}

function getElapsedMs(from: string, to: string | null): number {
  return to ? Date.parse(to) - Date.parse(from) : 0;
}

/** A task keeps the reason of its last verdict while it is attempted again. */
function formatTaskReason(task: TaskProgress): string {
  const state = getLiveTaskState(task);
  if (state === 'checking') return CHECKING_REASON;
  return state === 'running' && task.reason ? `Previous attempt: ${task.reason}` : task.reason;
}

function buildTaskRow(run: Run, task: TaskProgress, index: number): RunView['tasks'][number] {
  const latest = run.iterations.findLast((iteration) => iteration.task === index && !iteration.rewound);
  const state = getLiveTaskState(task);
  const reason = formatTaskReason(task);
  const provenBy = task.state === 'verified' && latest?.judgement?.proof ? getProofLabel(latest.judgement.proof) : null;
  return { name: task.name, state, reason, provenBy, iteration: latest?.number ?? null };
}

function buildPlanRow(plan: Run, runTree: Run[]): PlanRow {
  const { id: runId, state, reason, costUsd } = plan;
  const tasks = runTree.flatMap((member) => member.tasks);
  return {
    runId,
    ...getRunHeading(plan),
    state,
    stateTerm: getRunStateTerm(plan),
    reason,
    costUsd,
    tally: countTasks(tasks),
    hasChanges: !!findDiffRange(plan),
  };
}
