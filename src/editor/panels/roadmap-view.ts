// The graph of a milestone: phases, each of which opens into its plans.
import { listOpenPhases, readRoadmap, type RoadmapPhase } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { listAvailableActions } from '../../runs/policy/actions';
import { getRunStateTerm } from '../../runs/report/describe';
import { formatList, pluralize } from '../../util/format';
import type { GraphNode, GraphView } from '../../webview/protocol/views';
import { formatPullNotice, formatRunCost, formatRunPosition, joinInline } from '../state/labels';
import { getRunFinder } from '../state/lookups';
import { findUnpulledRun } from '../state/project-state';
import { findRoadmapPhaseRun, findRoadmapRun, listRoadmapPhasePlans } from '../state/roadmap';
import { listGroupGateBlockers } from './blockers';
import { summarizeReview } from './graph-review';
import type { PanelProject } from './host';
import { toControls } from './run-view';

export function buildRoadmapView(project: PanelProject, root: string): GraphView {
  const roadmap = project.roadmap?.root === root ? project.roadmap : readRoadmap(project.root, root);
  const openPhases = listOpenPhases(roadmap, project.plans);
  const milestoneRun = findRoadmapRun(project, roadmap);
  const unpulledRun = findUnpulledRun(project, root);
  const filterByNumber = (numbers: string[], phases: RoadmapPhase[]): RoadmapPhase[] =>
    phases.filter(({ number }) => numbers.includes(number));

  const getNodeStatus = (phase: RoadmapPhase): Pick<GraphNode, 'state' | 'stateTerm' | 'detail' | 'runId'> => {
    const run = findRoadmapPhaseRun(project, root, phase);
    const runId = run?.id ?? null;
    if (run && !['ready', 'queued'].includes(run.state))
      return {
        runId,
        state: run.state,
        stateTerm: getRunStateTerm(run),
        detail: joinInline(formatRunPosition(project, run), formatRunCost(run)),
      };
    const planCount = listRoadmapPhasePlans(project, phase).length;
    if (!openPhases.includes(phase))
      return { runId, state: 'merged', detail: planCount ? pluralize(planCount, 'plan') : '' };
    const pendingDependencies = filterByNumber(phase.dependsOn, openPhases).filter((dependency) => {
      const dependencyRun = findRoadmapPhaseRun(project, root, dependency);
      return !dependencyRun?.integrated && dependencyRun?.state !== 'merged';
    });
    const waitText =
      pendingDependencies.length > 0 &&
      `waits for ${formatList(
        pendingDependencies.map(({ number }) => number),
        3,
      )}`;
    const detail = joinInline(planCount ? pluralize(planCount, 'plan') : 'no plans yet', waitText);
    return { runId, state: run?.state ?? (waitText ? 'pending' : 'ready'), detail };
  };
  return {
    kind: 'graph',
    of: 'milestone',
    label: 'milestone',
    title: roadmap.title,
    runId: milestoneRun?.id ?? null,
    controls: milestoneRun
      ? toControls(listAvailableActions(milestoneRun, getRunFinder(project)))
      : project.client && openPhases.length && !unpulledRun
        ? ['start']
        : [],
    review: summarizeReview(project, milestoneRun),
    pullNotice: unpulledRun ? formatPullNotice(unpulledRun) : null,
    blockers: listGroupGateBlockers(milestoneRun && project.client?.findRun(milestoneRun.id)),
    nodes: roadmap.phases.map((phase) => ({
      path: phase.folder,
      id: `Phase ${phase.number}`,
      title: phase.name,
      ...getNodeStatus(phase),
      dependencies: filterByNumber(phase.dependsOn, roadmap.phases).map(({ folder }) => folder),
    })),
    criticalPath: [],
  };
}
