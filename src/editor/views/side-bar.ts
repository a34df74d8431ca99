import * as vscode from 'vscode';
import { listOpenPhases } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { pluralize } from '../../util/format';
import { joinInline } from '../state/labels';
import { isOpenPlan, listRunOffers } from '../state/offers';
import { buildPlanRows } from '../state/plan-rows';
import { countProjectOpenItems, groupLiveRuns } from '../state/project-state';
import { buildProjectRows } from '../state/row';
import { buildRunRows } from '../state/run-rows';
import { formatRunCounts } from '../state/status';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';
import { Tree } from './tree';

/** What the `when` clauses in package.json test: the welcome text to show, and the commands that some run could use. */
function buildContextKeys(projects: Project[]): Record<string, string> {
  const connected = projects.filter((project) => project.client);
  const openPlans = connected.flatMap((project) => project.plans.filter(isOpenPlan));
  const planSituation = openPlans.some(({ phase }) => phase) ? 'ready' : openPlans.length ? 'no-phases' : 'no-plans';
  const hasRoadmap = connected.some(({ roadmap, plans }) => roadmap && listOpenPhases(roadmap, plans).length);
  return {
    situation: hasRoadmap ? 'roadmap' : connected.length ? planSituation : 'no-repository',
    offers: [...new Set(projects.flatMap((project) => project.runs.flatMap((run) => listRunOffers(project, run))))]
      .sort()
      .join(' '),
  };
}

export function showSideBar(projects: Projects): vscode.Disposable {
  const createView = (name: string, buildRows: typeof buildPlanRows): vscode.TreeView<unknown> =>
    vscode.window.createTreeView(`ralphWorktrees.${name}`, {
      treeDataProvider: new Tree(projects, () => buildProjectRows(projects.all, buildRows)),
      showCollapseAll: true,
      canSelectMany: name === 'plans',
    });
  const plans = createView('plans', buildPlanRows);
  const runs = createView('runs', buildRunRows);
  let context: Record<string, string> = {};

  const update = (): void => {
    const gateCount = projects.all.flatMap((project) => groupLiveRuns(project).waiting).length;
    const itemCount = projects.all.reduce((sum, project) => sum + countProjectOpenItems(project), 0);
    const tooltip = joinInline(
      gateCount > 0 && `${pluralize(gateCount, 'gate')} waiting for you`,
      itemCount > 0 && `${pluralize(itemCount, 'thing')} to check`,
    );
    runs.badge = tooltip ? { value: gateCount + itemCount, tooltip } : undefined;
    runs.description = formatRunCounts(projects.all);

    const before = context;
    context = buildContextKeys(projects.all);
    for (const [key, value] of Object.entries(context)) {
      if (value !== before[key]) void vscode.commands.executeCommand('setContext', `ralphWorktrees.${key}`, value);
    }
  };
  return vscode.Disposable.from(plans, runs, projects.onDidChange(update));
}
