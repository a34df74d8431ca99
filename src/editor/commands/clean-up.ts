import type { RunSummary } from '../../runs/model/model';
import { isFinished } from '../../runs/model/queries';
import { requireConfirmation, runWithSpinner } from '../ui/messages';
import { pickItem } from '../ui/quick-input';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { listWorktreeWorkspaceFolders, removeOpenWorktrees, WORKTREE_CLOSE_WARNING } from './open-worktrees';
import { requireClient, sendRequest } from './send';

/** One run if the window or the argument identifies one; else all merged runs. */
async function chooseCleanupTarget(chooser: Chooser): Promise<{ project: Project; run?: RunSummary }> {
  const pickRun = (): ReturnType<Chooser['chooseRun']> =>
    chooser.chooseRun('clean', 'clean up', 'No merged run has a worktree.');
  if (chooser.isSpecific) return pickRun();
  const project = await chooser.chooseProject();
  if (project.localRunId) return pickRun();
  if (!chooser.context.isRowMissing) return { project };
  const all = { label: 'All merged worktrees' };
  const scope = await pickItem([all, { label: 'One of them…' }], { placeHolder: 'What do you want to clean up?' });
  return scope === all ? { project } : pickRun();
}

export async function cleanUpWorktrees(chooser: Chooser): Promise<void> {
  const { project, run } = await chooseCleanupTarget(chooser);
  const client = await requireClient(project);
  const runs = run ? [run] : project.runs.filter(isFinished);
  const [openWorkspaceFolder] = listWorktreeWorkspaceFolders(project, runs);
  if (openWorkspaceFolder)
    await requireConfirmation(
      `Remove the worktree ${openWorkspaceFolder.name}, if all of its work is merged?`,
      WORKTREE_CLOSE_WARNING,
      'Remove and Close',
    );
  const request = { type: 'clean', project: client.project, run: run?.id ?? null } as const;
  await removeOpenWorktrees(project, runs, () =>
    runWithSpinner('Cleaning up worktrees', () => sendRequest(project, request)),
  );
}
