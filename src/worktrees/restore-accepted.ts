// An agent that resets, or checks out another branch, unintentionally removes accepted work from its files.
import path from 'node:path';
import { runGit } from '../git/git';
import { type ChangedFile, listChangedFiles, mergeTrees, useTemporaryIndex } from '../git/objects';
import { putFile } from './files';
import { isOverlay } from './overlay-paths';
import { toProjectPath, type Workspace } from './workspace';

/**
 * Restores the changes that are in `accepted` but not in the agent's HEAD. `current` is a commit of the current files
 * on that HEAD. If the agent changed the same lines, its version is kept, as after an amend.
 */
export async function restoreAcceptedWork(workspace: Workspace, accepted: string, current: string): Promise<void> {
  const { root } = workspace;
  const { tree, conflicts } = await mergeTrees(root, current, accepted);
  const lost = (await listChangedFiles(root, current, tree)).filter(
    ({ path: gitPath }) => !conflicts.includes(gitPath) && !isOverlay(workspace, toProjectPath(workspace, gitPath)),
  );
  await checkOutChanges(root, tree, lost);
}

/** Gives the working files in `changes` the content that they have in `tree`. The index is not changed. */
export async function checkOutChanges(root: string, tree: string, changes: ChangedFile[]): Promise<void> {
  const present = changes.filter(({ status }) => status !== 'deleted');
  for (const change of changes) if (change.status === 'deleted') putFile(path.join(root, change.path), null);
  if (!present.length) return;
  await useTemporaryIndex(async (index) => {
    await runGit(root, ['read-tree', tree], { index });
    const input = present.map((change) => `${change.path}\0`).join('');
    await runGit(root, ['checkout-index', '--force', '-z', '--stdin'], { index, input });
  });
}
