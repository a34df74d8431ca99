// The list that a click on the status bar opens.
import * as vscode from 'vscode';
import type { RunSummary } from '../../runs/model/model';
import { findOpenGate } from '../../runs/model/questions';
import { isGroup } from '../../runs/model/tree';
import { type Control, listControls } from '../state/commands';
import { escapeUiText, formatRunName, formatRunState, formatRunTitle } from '../state/labels';
import { findRunById } from '../state/lookups';
import { listRunOffers } from '../state/offers';
import { type CommandTarget, findLocalRun, getRootRun, groupLiveRuns } from '../state/project-state';
import { executeCommand } from '../ui/execute';
import { pickItem } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

type ControlItem = vscode.QuickPickItem & { run?: () => unknown };

const SHOW_LOG: Control = { command: 'showLog', title: 'Show Log', icon: 'output' };

function buildSeparator(label: string): ControlItem {
  return { label: escapeUiText(label), kind: vscode.QuickPickItemKind.Separator };
}

function buildControlItem(
  { command, title, icon }: Control,
  target?: CommandTarget,
  description?: string,
): ControlItem {
  return { label: `$(${icon}) ${title}`, description, run: () => executeCommand(command, target) };
}

/** The run of this window's worktree, else the runs that need the user or are in progress, with their groups. */
function listControllableRuns(project: Project): RunSummary[] {
  const localRun = findLocalRun(project);
  if (localRun) return [localRun];
  const { waiting, inReview, stuck, interrupted, running, limited, done } = groupLiveRuns(project);
  const runs = [...waiting, ...inReview, ...stuck, ...interrupted, ...running, ...limited, ...done];
  const groups = runs.flatMap((run) => [getRootRun(project, run), findRunById(project, run.parent) ?? run]);
  const halted = project.runs.filter((run) => !run.parent && ['paused', 'stopped'].includes(run.state));
  return [...new Set([...waiting, ...groups.filter(isGroup), ...runs, ...halted.slice(0, 3)])];
}

export async function showControls(projects: Projects): Promise<void> {
  const runItems = projects.all.flatMap((project) =>
    listControllableRuns(project).flatMap((run) => [
      buildSeparator(`${formatRunTitle(run)} · ${formatRunState(project, run)}`),
      ...[
        ...listControls(listRunOffers(project, run).filter((offer) => offer !== 'review' || findOpenGate(run))),
        SHOW_LOG,
      ].map((control) =>
        buildControlItem(control, { root: project.root, runId: run.id }, escapeUiText(formatRunName(run))),
      ),
    ]),
  );
  const onWorktree = projects.all.some((project) => project.localRunId);
  const hasRoadmap = projects.all.some((project) => project.roadmap);
  const startControls = onWorktree
    ? []
    : listControls(['start', 'runPhase', ...(hasRoadmap ? (['runMilestone'] as const) : [])]);
  const items: ControlItem[] = [
    ...runItems,
    buildSeparator(''),
    ...startControls.map((control) => buildControlItem({ ...control, title: `${control.title}…` })),
    { label: '$(list-tree) Show Plans', run: () => vscode.commands.executeCommand('ralphWorktrees.plans.focus') },
  ];
  const chosen = await pickItem(items, { placeHolder: 'Loop controls', matchOnDescription: true });
  await chosen.run?.();
}
