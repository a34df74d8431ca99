// Commands for a stuck run: edit its plan, accept its task, skip its plan or discard it.
import * as vscode from 'vscode';
import { isAccepted } from '../../runs/model/queries';
import { formatAcceptDetail, formatDiscardDetail, formatSkipDetail } from '../state/dialogs';
import { formatRunName } from '../state/labels';
import { findPlan } from '../state/lookups';
import { requireConfirmation, runWithSpinner } from '../ui/messages';
import { toLineRange } from '../ui/ranges';
import type { Chooser } from './chooser';
import {
  listWorktreeWorkspaceFolders,
  removeOpenWorktrees,
  saveWorktreeEdits,
  WORKTREE_CLOSE_WARNING,
} from './open-worktrees';
import { getSourcePlanUri, savePlans, sendRequest } from './send';

/** Opens the plan that Resume reads, at the stuck task. */
export async function editPlan(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('editPlan', 'edit the plan of', 'No plan is stuck.');
  if (!run.plan) return;
  const taskName = run.tasks.find((task) => !isAccepted(task))?.name;
  const tasks = findPlan(project, run.plan.path)?.tasks;
  const selection = toLineRange(tasks?.find(({ name }) => name === taskName)?.line ?? 1);
  await vscode.window.showTextDocument(getSourcePlanUri(project, run.plan.path), { selection });
}

export async function acceptTask(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('accept', 'accept the task of', 'No plan is stuck on a task.');
  await requireConfirmation(
    `Accept the stuck task of ${formatRunName(run)} without verification?`,
    formatAcceptDetail(run),
    'Accept Task',
  );
  await Promise.all([saveWorktreeEdits(project, [run]), savePlans(project)]);
  await runWithSpinner(`Accepting the task of ${formatRunName(run)}`, () =>
    sendRequest(project, { type: 'accept', run: run.id }),
  );
}

export async function skipPlan(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('skip', 'skip', 'No plan of a phase run is stuck.');
  await requireConfirmation(`Go on without ${formatRunName(run)}?`, formatSkipDetail(run), 'Skip Plan');
  await runWithSpinner(`Skipping ${formatRunName(run)}`, () => sendRequest(project, { type: 'skip', run: run.id }));
}

export async function discardRun(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun('discard', 'discard');
  const closeWarning = listWorktreeWorkspaceFolders(project, [run]).length ? `\n\n${WORKTREE_CLOSE_WARNING}` : '';
  await requireConfirmation(
    `Discard the run of ${formatRunName(run)}?`,
    formatDiscardDetail(project, run) + closeWarning,
    'Discard Run',
  );
  await removeOpenWorktrees(project, [run], () =>
    runWithSpinner(`Discarding ${formatRunName(run)}`, () => sendRequest(project, { type: 'discard', run: run.id })),
  );
}
