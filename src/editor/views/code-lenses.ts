import * as vscode from 'vscode';
import { getPlanFormat, PLAN_DIRECTORIES } from '../../plans/formats/registry';
import { toPlainText } from '../../plans/model/normalize-text';
import type { Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { findOpenGate } from '../../runs/model/questions';
import { toSingleLine } from '../../util/format';
import { type CommandName, type Control, listControls } from '../state/commands';
import { escapeUiText, formatDependencyWait, formatRunState, RUN_ICONS } from '../state/labels';
import { listPlanOffers, listRunOffers } from '../state/offers';
import { findTaskStatus } from '../state/plan-rows';
import { type CommandTarget, findPlanRun, findTaskProgress } from '../state/project-state';
import { findRoadmapRun } from '../state/roadmap';
import { getCommandId } from '../ui/execute';
import { toLineRange } from '../ui/ranges';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

function createLens(
  line: number,
  title: string,
  name?: CommandName,
  target?: CommandTarget,
  tooltip?: string,
): vscode.CodeLens {
  // The editor drops a plain space after an icon.
  const spaced = title.replace(/^(\$\(\S+\)) /, '$1\u200b ');
  const command = { title: spaced, tooltip, command: name ? getCommandId(name) : '', arguments: [target] };
  return new vscode.CodeLens(toLineRange(line), command);
}

function createStateLens(project: Project, run: RunSummary, target: CommandTarget): vscode.CodeLens {
  return createLens(
    1,
    `$(${RUN_ICONS[run.state].id}) ${escapeUiText(formatRunState(project, run))}`,
    'showRun',
    target,
    'Show Run',
  );
}

function createButtonLenses(buttons: Control[], target: CommandTarget): vscode.CodeLens[] {
  return buttons.map(({ icon, title, command }) => createLens(1, `$(${icon}) ${title}`, command, target));
}

function createPlanLenses(project: Project, plan: Plan): vscode.CodeLens[] {
  const run = findPlanRun(project, plan);
  const target = { root: project.root, planPath: plan.path, runId: run?.id };
  const offers = vscode.workspace.isTrusted ? listPlanOffers(project, plan) : [];
  const buttons = listControls(offers.filter((offer) => offer !== 'run' && offer !== 'note'));
  const idleLabel = plan.done ? '$(pass) done' : formatDependencyWait(project, plan);
  return [
    run && createStateLens(project, run, target),
    !run && idleLabel && createLens(1, idleLabel),
    ...createButtonLenses(buttons, target),
    offers.includes('generate') && !run?.hasWorktree && createLens(1, 'Generate Ralph worktree', 'generate', target),
    run?.hasWorktree && run.id !== project.localRunId && createLens(1, 'Open Worktree', 'openWorktree', target),
    !run && !plan.done && createLens(1, 'Preview Generated Files', 'previewFiles', target),
  ].filter((lens) => lens instanceof vscode.CodeLens);
}

function createTaskLenses(project: Project, plan: Plan): vscode.CodeLens[] {
  const run = findPlanRun(project, plan);
  if (!run) return [];
  const iterations = project.run(run.id)?.iterations ?? [];
  return plan.tasks.flatMap(({ line }, index) => {
    const status = findTaskStatus(run, plan, index);
    if (!status) return createLens(line, 'pending');
    const latest = iterations.findLast((iteration) => iteration.task === index && !iteration.rewound);
    const target = { root: project.root, runId: run.id, iteration: latest?.number };
    const taskState = findTaskProgress(run, plan, index)?.state ?? 'pending';
    const detail =
      taskState === 'verified'
        ? latest?.judgement?.proof?.command
        : ['failed', 'held', 'unverified'].includes(taskState) && status.reason;
    const title = `$(${status.icon.id}) ${status.state}${detail ? `: ${escapeUiText(toSingleLine(detail, 80))}` : ''}`;
    const state = createLens(
      line,
      title,
      findOpenGate(run)?.task === index ? 'reviewGate' : 'showRun',
      target,
      status.reason,
    );
    return latest?.commit || latest?.snapshot
      ? [state, createLens(line, 'Show Changes', 'showChanges', target)]
      : state;
  });
}

function createRoadmapLenses(project: Project, roadmap: string): vscode.CodeLens[] {
  const run = findRoadmapRun(project, { root: roadmap });
  const target = { root: project.root, roadmap, runId: run?.id };
  const offers = run
    ? listRunOffers(project, run).filter((offer) => !['run', 'note', 'changes', 'toCheck'].includes(offer))
    : [];
  const buttons = vscode.workspace.isTrusted ? listControls(run ? ['toCheck', ...offers] : ['runMilestone']) : [];
  return [
    ...(run ? [createStateLens(project, run, target)] : []),
    ...createButtonLenses(buttons, target),
    createLens(1, 'Show Graph', 'showPhaseGraph', target),
  ];
}

/** CodeLenses in a plan file or a roadmap: the available actions, and the status of each task. */
export function showCodeLenses(projects: Projects): vscode.Disposable {
  return vscode.languages.registerCodeLensProvider(
    { scheme: 'file', pattern: `**/{${PLAN_DIRECTORIES.join()}}/**/*.md` },
    {
      onDidChangeCodeLenses: projects.onDidChange,
      provideCodeLenses(document) {
        const roadmapMatch = projects.findRoadmapByUri(document.uri);
        if (roadmapMatch) return createRoadmapLenses(roadmapMatch.project, roadmapMatch.roadmap);
        const planMatch = projects.findPlanByUri(document.uri);
        if (!planMatch) return [];
        const { project, plan } = planMatch;
        // Unsaved edits, or a worktree's copy, may have the tasks on other lines.
        const text = toPlainText(document.getText().replaceAll('\r\n', '\n'));
        const tasks = plan.tasks.length
          ? getPlanFormat(plan.path).parse(text, plan.id, { name: project.name, entries: [] }).content.tasks
          : [];
        return [...createPlanLenses(project, plan), ...createTaskLenses(project, { ...plan, tasks })];
      },
    },
  );
}
