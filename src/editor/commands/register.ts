import * as vscode from 'vscode';
import type { Panels } from '../panels/panels';
import { COMMAND_NAMES, type CommandName, TITLE_COMMANDS } from '../state/commands';
import { type CommandTarget, findPlanRun } from '../state/project-state';
import { toRunTarget } from '../state/targets';
import { getCommandId } from '../ui/execute';
import { reportError } from '../ui/messages';
import type { ReviewComments } from '../views/review-comments';
import { RunLog } from '../views/run-log';
import type { Projects } from '../workspace/projects';
import { returnRunToLocalHost, runOnActions, setUpActions } from './actions';
import { BranchAudit } from './audit';
import { Chooser } from './chooser';
import { cleanUpWorktrees } from './clean-up';
import { showControls } from './controls';
import { generatePhaseWorktrees, generateWorktree, openWorktree, showFilePreview } from './generate';
import { showArtifacts, showChanges, showGate, showLog, showPhaseGraph, showReview, showRun } from './inspect';
import type { IssueWatch } from './issue-watch';
import { pauseLoop, resumeLoop, retryNow, rewindRun, runPhase, sendNote, startLoop, stopLoop } from './loop';
import { mergeRun, mergeRunWithStrategy, undoMerge } from './merge';
import { runMilestone } from './milestone';
import { startNewTask } from './new-task';
import { startPrp } from './prp';
import { createPullRequest } from './pull-request';
import { addComment, addTests, deleteComment, requestChanges, saveComment, setCommentEditing } from './request-changes';
import { AppRunner } from './run-app';
import { runPlans } from './run-plans';
import { allowInSandbox } from './sandbox';
import { requireTrust } from './send';
import { checkSetup, openConfiguration, trySample } from './setup';
import { acceptTask, discardRun, editPlan, skipPlan } from './stuck-run-actions';

type Handler = (chooser: Chooser, argument: unknown, selection: CommandTarget[]) => Promise<void> | void;

/** The commands that start no program. Hiding the others is not enough, as a hidden command can still be called. */
const UNTRUSTED_COMMANDS: readonly CommandName[] = [
  'previewFiles',
  'showControls',
  'showLog',
  'showPhaseGraph',
  'showArtifacts',
  'openConfiguration',
];

/** The target of the active panel, or of the plan in the active editor. */
async function findActiveTarget(projects: Projects, panels: Panels): Promise<CommandTarget | undefined> {
  const panel = await panels.findActiveTarget();
  if (panel) {
    const project = projects.findByRoot(panel.root);
    const run = project?.runs.find(
      (candidate) =>
        candidate.id === panel.runId || (panel.phaseFolder && candidate.phase?.folder === panel.phaseFolder),
    );
    return project && run ? toRunTarget(project, run) : panel;
  }
  const activePlan =
    vscode.window.activeTextEditor && projects.findPlanByUri(vscode.window.activeTextEditor.document.uri);
  if (!activePlan) return undefined;
  const { project, plan } = activePlan;
  return { root: project.root, runId: findPlanRun(project, plan)?.id, planPath: plan.path, phaseFolder: plan.folder };
}

export function registerCommands(
  projects: Projects,
  panels: Panels,
  issueWatch: IssueWatch,
  comments: ReviewComments,
  memento: vscode.Memento,
): vscode.Disposable {
  const runLog = new RunLog();
  const audit = new BranchAudit();
  const appRunner = new AppRunner();
  const handlers: Record<CommandName, Handler> = {
    newTask: startNewTask,
    runPlans: (chooser, _argument, selection) => runPlans(chooser, selection),
    generate: generateWorktree,
    generatePhase: generatePhaseWorktrees,
    previewFiles: showFilePreview,
    openWorktree,
    startLoop: (chooser) => startLoop(chooser),
    runPhase: (chooser) => runPhase(chooser),
    runOnActions: (chooser) => runOnActions(chooser, comments.store),
    bringHome: returnRunToLocalHost,
    setUpActions,
    runMilestone: (chooser) => runMilestone(chooser, comments.store),
    pauseLoop,
    resumeLoop,
    stopLoop,
    retryNow,
    acceptTask,
    skipPlan,
    discardRun,
    editPlan,
    sendNote,
    requestChanges: (chooser, argument) => requestChanges(chooser, comments, argument),
    addComment: (_chooser, argument) => addComment(comments, argument),
    editComment: (_chooser, argument) => setCommentEditing(comments, argument, true),
    saveComment: (_chooser, argument) => saveComment(comments, argument),
    cancelCommentEdit: (_chooser, argument) => setCommentEditing(comments, argument, false),
    deleteComment: (_chooser, argument) => deleteComment(comments, argument),
    addTests: (chooser, argument) => addTests(chooser, comments, argument),
    runApp: (chooser) => appRunner.runApp(chooser),
    rewind: rewindRun,
    showChanges,
    merge: (chooser) => mergeRun(chooser, comments.store),
    mergeWith: (chooser) => mergeRunWithStrategy(chooser, comments.store),
    createPullRequest,
    undoMerge,
    cleanUp: cleanUpWorktrees,
    startPrp,
    openConfiguration,
    allowInSandbox,
    showControls: () => showControls(projects),
    showRun: (chooser) => showRun(chooser, panels),
    showLog: (chooser) => showLog(chooser, projects, runLog),
    showPhaseGraph: (chooser) => showPhaseGraph(chooser, panels),
    reviewGate: (chooser) => showGate(chooser, panels),
    showReview: (chooser) => showReview(chooser, panels, projects),
    showArtifacts: (chooser) => showArtifacts(chooser, panels),
    watchIssues: (chooser) => issueWatch.start(chooser),
    stopWatchingIssues: () => issueWatch.stop(),
    auditBranch: (_chooser, argument) => audit.auditBranch(argument),
    checkSetup: (chooser) => checkSetup(chooser, projects),
    trySample: () => trySample(memento),
  };

  async function invokeCommand(name: CommandName, args: (CommandTarget | vscode.Uri | undefined)[]): Promise<void> {
    const [argument, selection] = args;
    let chooser: Chooser | undefined;
    try {
      if (!UNTRUSTED_COMMANDS.includes(name)) requireTrust();
      await projects.refreshBeforeCommand(argument instanceof vscode.Uri ? argument : undefined);
      if (name.startsWith('merge') && !argument)
        await Promise.all(projects.all.map((project) => project.refreshManualChanges()));
      // The palette and keybindings pass no arguments; a context menu whose row was removed passes `undefined`.
      const isRowMissing = args.length > 0 && !argument;
      chooser = new Chooser(projects, argument, {
        isRowMissing,
        activeTarget: await findActiveTarget(projects, panels),
      });
      await handlers[name](chooser, argument, Array.isArray(selection) ? selection : []);
    } catch (error) {
      reportError(error, chooser?.target);
    }
  }

  const commands = COMMAND_NAMES.map((name) =>
    vscode.commands.registerCommand(getCommandId(name), (...args: Parameters<typeof invokeCommand>[1]) =>
      invokeCommand(name, args),
    ),
  );
  const titleCommands = TITLE_COMMANDS.map((name) =>
    vscode.commands.registerCommand(getCommandId(`title.${name}`), () => invokeCommand(name, [])),
  );
  return vscode.Disposable.from(runLog, audit, appRunner, ...commands, ...titleCommands);
}
