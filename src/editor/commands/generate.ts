import * as vscode from 'vscode';
import { describeReopening } from '../../plans/model/phases';
import type { RunSummary } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import type { TargetRef } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { formatList, pluralize } from '../../util/format';
import { formatRunName, formatRunTitle } from '../state/labels';
import { findPlan } from '../state/lookups';
import { executeCommand } from '../ui/execute';
import { requireConfirmation, runWithCancel, showNotification } from '../ui/messages';
import { openPreview } from '../views/previews';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { requireClient, savePlans, sendRequest } from './send';

async function openWorktreeWindow(run: RunSummary): Promise<void> {
  await vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(getProjectDirectory(run)), {
    forceNewWindow: true,
  });
}

async function generateRuns(project: Project, target: TargetRef, title: string): Promise<RunSummary[]> {
  const client = await requireClient(project);
  await savePlans(project);
  const reply = await runWithCancel(title, (signal) =>
    sendRequest(project, { type: 'generate', project: client.project, target }, signal),
  );
  return reply.runs.flatMap((id) => client.findRun(id) ?? []).filter((run) => run.kind === 'plan');
}

export async function generateWorktree(chooser: Chooser): Promise<void> {
  const { project, plan } = await chooser.choosePlan('generate', 'generate a worktree for');
  if (plan.done) {
    const detail = `To run it again, ${describeReopening(plan)} first.`;
    await requireConfirmation(`${plan.id} is done already. Generate a worktree all the same?`, detail, 'Generate');
  }
  const [run] = await generateRuns(project, { kind: 'plan', path: plan.path }, `Setting up a worktree for ${plan.id}`);
  if (!run) return;
  const target = { root: project.root, runId: run.id };
  const isOtherWorktree = run.id !== project.localRunId;
  const shouldOpenWindow =
    isOtherWorktree && vscode.workspace.getConfiguration('ralphWorktrees').get<boolean>('openNewWindow');
  showNotification(
    'info',
    `${plan.id} has its worktree, with ${pluralize(run.tasks.length, 'task')}: ${run.worktree}`,
    {
      ...(run.state === 'ready' && { 'Start Loop': () => executeCommand('startLoop', target) }),
      ...(isOtherWorktree && { 'Open Worktree': () => executeCommand('openWorktree', target) }),
    },
  );
  if (shouldOpenWindow) await openWorktreeWindow(run);
}

export async function generatePhaseWorktrees(chooser: Chooser): Promise<void> {
  const { project, phase } = await chooser.choosePhase('generatePhase', 'generate worktrees for');
  const title = `Setting up the worktrees of phase ${phase.number}`;
  const runs = await generateRuns(project, { kind: 'phase', path: phase.folder }, title);
  if (!runs.length) return;
  const runLabels = runs.map((run) => `${formatRunName(run)} (${pluralize(run.tasks.length, 'task')})`);
  showNotification(
    'info',
    `Phase ${phase.number} has ${pluralize(runs.length, 'worktree')}: ${formatList(runLabels, 12)}.`,
    {
      'Run Phase': () => executeCommand('runPhase', { root: project.root, phaseFolder: phase.folder }),
    },
  );
}

export async function showFilePreview(chooser: Chooser): Promise<void> {
  const { project, plan } = await chooser.choosePlan('preview', 'preview');
  await savePlans(project);
  await openPreview(project, findPlan(project, plan.path) ?? plan);
}

export async function openWorktree(chooser: Chooser): Promise<void> {
  const { run } = await chooser.chooseRun('worktree', 'open', 'There is no worktree yet. Generate one from a plan.');
  if (!run.hasWorktree) throw new RalphError('nothing-to-do', `${formatRunTitle(run)} has no worktree at present.`);
  await openWorktreeWindow(run);
}
