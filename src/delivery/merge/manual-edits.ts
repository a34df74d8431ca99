// Preserves the files that the user edited at a conflict gate when the merge is rebuilt on a newer target.
import { hasConflictMarkers } from '../../checks/conflict-markers';
import { createBranchCommit, listChangedFiles, readBlobs, revertFilesInTree } from '../../git/objects';
import { resolveRevision } from '../../git/repository';
import type { RunReader } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { saveTree, snapshotWorktree } from '../../worktrees/snapshot';
import { toProjectPath } from '../../worktrees/workspace';
import { applyChanges } from '../history/changes';
import type { Destination } from './candidate';

/**
 * Resolves to `pendingMerge.manualEdits`, extended by the files that differ from `gateCommit`, which the gate showed.
 * Edits by a failed repair are in `gateCommit`, so they are not attributed to the user.
 */
export async function captureManualEdits(
  ctx: RunReader,
  { commit, manualEdits }: PendingMerge,
  gateCommit: string,
): Promise<PendingMerge['manualEdits']> {
  const workspace = getWorkspace(ctx);
  const { tree, files: changedFiles } = await snapshotWorktree(workspace, getRunPosition(ctx.run));
  // A job on GitHub Actions does not have the backups of earlier rounds, so it keeps a failed repair's edits too.
  const shownCommit = (await resolveRevision(workspace.root, `${gateCommit}^{commit}`)) ?? commit;
  const edited = (await listChangedFiles(workspace.root, shownCommit, tree))
    .map(({ path }) => path)
    .filter((path) => changedFiles.includes(toProjectPath(workspace, path)) || manualEdits?.files.includes(path));
  if (!edited.length) return manualEdits;
  const editedTree = await revertFilesInTree(workspace.root, manualEdits?.commit ?? commit, tree, edited);
  return {
    commit: await saveTree(workspace, editedTree, commit, 'manual-edits'),
    files: [...new Set([...(manualEdits?.files ?? []), ...edited])],
  };
}

/**
 * Returns `candidate` with the manual edits of the merge that it replaces. If the target has changed the same lines
 * since, the file conflicts again, with the user's version as one side.
 */
export async function reapplyManualEdits(
  ctx: RunReader,
  { message }: Destination,
  candidate: PendingMerge,
): Promise<PendingMerge> {
  const previous = ctx.run.pendingMerge;
  if (!previous?.manualEdits || previous.source !== candidate.source || previous.target !== candidate.target)
    return candidate;
  const { commit: editedCommit, files } = previous.manualEdits;
  // A repaired candidate is built from the previous merge, which includes the edits.
  if (candidate.repaired) return { ...candidate, manualEdits: { commit: candidate.commit, files } };
  const workspace = getWorkspace(ctx);
  const { root, subfolder } = workspace;
  const { onto, source, fork, target } = candidate;
  const changes = [{ from: previous.onto, to: editedCommit }];
  const rebased = await applyChanges(root, subfolder, onto, changes, [target, ctx.run.branch]);
  const tree = await revertFilesInTree(root, candidate.commit, rebased.tree, files);
  const contents = await readBlobs(
    root,
    files.map((file) => `${tree}:${file}`),
  );
  const unresolved = files.filter(
    (file, index) => rebased.conflicts.includes(file) || hasConflictMarkers(contents[index]?.toString() ?? ''),
  );
  const toProjectPaths = (gitPaths: string[]): string[] => gitPaths.map((file) => toProjectPath(workspace, file));
  const otherConflicts = candidate.conflicts.filter((file) => !toProjectPaths(files).includes(file));
  const commit = await createBranchCommit(root, tree, [...new Set([onto, fork ? onto : source])], message);
  return {
    ...candidate,
    commit,
    conflicts: [...otherConflicts, ...toProjectPaths(unresolved)],
    repaired: true,
    manualEdits: { commit, files },
  };
}
