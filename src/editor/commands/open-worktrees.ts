// Removal of a worktree that is open in the current window.
import fs from 'node:fs';
import * as vscode from 'vscode';
import type { RunSummary } from '../../runs/model/model';
import { isInside, toRealPath } from '../../util/files';
import { runWithoutWindowMarkers } from '../../worktrees/in-use';
import { listProjectRunTree } from '../state/project-state';
import type { Project } from '../workspace/project';

export const WORKTREE_CLOSE_WARNING = 'This window has that worktree open, and will close it.';

/** The worktree that contains the file, if it belongs to one of `runs` or their members. */
function findContainingWorktree(
  project: Project,
  runs: RunSummary[],
  { scheme, fsPath }: vscode.Uri,
): string | undefined {
  const members = scheme === 'file' ? runs.flatMap((run) => listProjectRunTree(project, run)) : [];
  return members.find((run) => run.hasWorktree && isInside(run.worktree, toRealPath(fsPath)))?.worktree;
}

/** The workspace folders inside the worktrees of `runs`. */
export function listWorktreeWorkspaceFolders(project: Project, runs: RunSummary[]): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => findContainingWorktree(project, runs, uri));
}

/** The runner reads only saved files. */
export async function saveWorktreeEdits(project: Project, runs: RunSummary[]): Promise<void> {
  const unsaved = vscode.workspace.textDocuments.filter(
    ({ isDirty, uri }) => isDirty && findContainingWorktree(project, runs, uri),
  );
  await Promise.all(unsaved.map(async (document) => document.save()));
}

/** Calls `remove`, then closes the workspace folders that it deleted. */
export async function removeOpenWorktrees(
  project: Project,
  runs: RunSummary[],
  remove: () => Promise<unknown>,
): Promise<void> {
  const openWorkspaceFolders = listWorktreeWorkspaceFolders(project, runs);
  await saveWorktreeEdits(project, runs);
  const worktrees = openWorkspaceFolders.flatMap(({ uri }) => findContainingWorktree(project, runs, uri) ?? []);
  await runWithoutWindowMarkers(worktrees, remove);
  const deletedWorkspaceFolders = openWorkspaceFolders.filter(({ uri }) => !fs.existsSync(uri.fsPath));
  const workspaceFolders = vscode.workspace.workspaceFolders ?? [];
  if (!deletedWorkspaceFolders.length) return;
  // A browser lets no page close a tab that it did not open.
  const closeCommand = vscode.env.uiKind === vscode.UIKind.Web ? 'closeFolder' : 'closeWindow';
  if (deletedWorkspaceFolders.length === workspaceFolders.length)
    await vscode.commands.executeCommand(`workbench.action.${closeCommand}`);
  else
    vscode.workspace.updateWorkspaceFolders(
      0,
      workspaceFolders.length,
      ...workspaceFolders.filter((workspaceFolder) => !deletedWorkspaceFolders.includes(workspaceFolder)),
    );
}
