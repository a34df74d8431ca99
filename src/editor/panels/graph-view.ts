import { readPlans } from '../../plans/project';
import { findCriticalPath, groupPlansIntoPhases, listOpenDependencies } from '../../plans/model/phases';
import type { Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { isAccepted, isFinished } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { findWorktreeOwner } from '../../runs/model/tree';
import { listAvailableActions } from '../../runs/policy/actions';
import { getRunStateTerm } from '../../runs/report/describe';
import { getCountedTerm } from '../../runs/report/terms';
import { RalphError } from '../../util/errors';
import { formatCost, formatList, pluralize } from '../../util/format';
import type { GraphNode, GraphView } from '../../webview/protocol/views';
import { countTasks, formatPullNotice } from '../state/labels';
import { findPhaseRun, getRunFinder, listPlansInDirectory } from '../state/lookups';
import { findPlanRun, findUnpulledRun } from '../state/project-state';
import { listGroupGateBlockers } from './blockers';
import { summarizeReview } from './graph-review';
import type { PanelProject } from './host';
import type { Memo } from '../state/memo';
import { toControls } from './run-view';

type GraphSource = Pick<PanelProject, 'plans' | 'runs' | 'client' | 'unpulledRunIds'>;

/** Plans that an agent wrote reach the checkout only with the merge. Until then they are read from the worktree. */
export async function loadPhasePlans(project: PanelProject, directory: string, memo: Memo): Promise<GraphSource> {
  const { plans, runs, client, unpulledRunIds } = project;
  const phase = findPhaseRun(project, directory);
  const run = phase && findWorktreeOwner(phase, getRunFinder(project));
  if (!run?.hasWorktree || listPlansInDirectory(project, directory).length) return project;
  const worktreePlans = await memo.get('plans', run.updatedAt, () =>
    readPlans(getProjectDirectory(run), { near: directory }),
  );
  // The worktree has their summaries before the merge too, so `done` is reset.
  const phasePlans = worktreePlans
    .filter((plan) => plan.folder === directory)
    .map((plan) => ({ ...plan, done: false }));
  return { plans: [...plans, ...phasePlans], runs, client, unpulledRunIds };
}

export function buildPhaseGraphView(project: GraphSource, directory: string): GraphView {
  const members = listPlansInDirectory(project, directory);
  const runs = new Map(members.map((plan) => [plan.path, findPlanRun(project, plan)]));
  const findRun = (plan: Plan): RunSummary | undefined => runs.get(plan.path);
  // A plan's summary reaches the checkout only with the merge, so completion is taken from its run.
  const plans = project.plans.map((plan) => {
    const run = findRun(plan);
    return run && isFinished(run) ? { ...plan, done: true } : plan;
  });
  const [phase] = groupPlansIntoPhases(plans.filter((plan) => plan.folder === directory));
  if (!phase) throw new RalphError('no-phase', `There are no plans in ${directory} any more.`);
  const run = findPhaseRun(project, directory);
  const isInProgress = run && run.state !== 'merged';
  const unpulledRun = findUnpulledRun(project, directory);
  const canStart = project.client !== null && !isInProgress && !unpulledRun && phase.plans.some((plan) => !plan.done);
  return {
    kind: 'graph',
    of: 'phase',
    label: `phase ${phase.number}`,
    title: phase.name || `Phase ${phase.number}`,
    runId: run?.id ?? null,
    controls: canStart ? ['start'] : toControls(run ? listAvailableActions(run) : []),
    review: summarizeReview(project, run),
    pullNotice: unpulledRun ? formatPullNotice(unpulledRun) : null,
    blockers: isInProgress ? listGroupGateBlockers(project.client?.findRun(run.id)) : [],
    nodes: phase.plans.map((plan) => ({
      path: plan.path,
      id: plan.id,
      title: plan.title,
      runId: findRun(plan)?.id ?? null,
      ...getNodeStatus(plan, findRun(plan), listOpenDependencies(plan, plans)),
      dependencies: plan.dependencies.filter((path) => phase.plans.some((peer) => peer.path === path)),
    })),
    criticalPath: findCriticalPath(phase.plans.filter((plan) => !plan.leftOutOfPhase)),
  };
}

function getNodeStatus(
  plan: Plan,
  run: RunSummary | undefined,
  pendingDependencies: Plan[],
): Pick<GraphNode, 'state' | 'stateTerm' | 'detail'> {
  const tasks = pluralize(plan.tasks.length, 'task');
  if (run && !['ready', 'queued'].includes(run.state))
    return { state: run.state, stateTerm: getRunStateTerm(run), detail: formatProgress(run) };
  if (plan.done) return { state: 'merged', detail: tasks };
  const error = plan.problems.find(({ severity }) => severity === 'error');
  if (error) return { state: 'blocked', detail: error.message };
  if (plan.leftOutOfPhase) return { state: 'ready', detail: 'left out of a phase run' };
  if (!pendingDependencies.length) return { state: run?.state ?? 'ready', detail: tasks };
  const ids = pendingDependencies.map(({ id }) => id);
  return { state: run?.state === 'queued' ? 'queued' : 'pending', detail: `waits for ${formatList(ids, 3)}` };
}

function formatProgress({ tasks, costUsd }: RunSummary): string {
  const { unverified, deferred } = countTasks(tasks);
  const parts = [
    `${tasks.filter(isAccepted).length}/${pluralize(tasks.length, 'task')}`,
    unverified > 0 && `${unverified} ${getCountedTerm('unverified', unverified)}`,
    deferred > 0 && `${deferred} ${getCountedTerm('deferred', deferred)}`,
    costUsd !== null && formatCost(costUsd),
  ];
  return parts.filter(Boolean).join(' · ');
}
