// Moving a worktree to another commit, with its overlay kept and its work saved.
import fs from 'node:fs';
import path from 'node:path';
import { runGit } from '../git/git';
import { listCommits, listTree, resolveTree, saveCommitRef } from '../git/objects';
import { readStatus } from '../git/status';
import { encodeNames } from '../util/file-names';
import { requireNotCheckedOut } from './branches';
import { runWithFileBackup } from './file-backup';
import { GENERATED, isOverlay, PLANNING } from './overlay-paths';
import { listWorkEntries, type Position, saveEntries } from './snapshot';
import { toProjectPath, toRepositoryPath, type Workspace } from './workspace';

/** A checkout touches only paths that one of its two commits has, so only those need a copy. */
async function listOverlayCollisions(workspace: Workspace, commits: string[]): Promise<string[]> {
  const roots = new Set([
    PLANNING,
    ...[...GENERATED, ...workspace.overlay.files].map((file) => file.split('/')[0] ?? file),
  ]);
  const rootPaths = [...roots].map((root) => toRepositoryPath(workspace, root));
  const tracked = await Promise.all([...new Set(commits)].map((commit) => listTree(workspace.root, commit, rootPaths)));
  return [...new Set(tracked.flat())].filter((gitPath) => isOverlay(workspace, toProjectPath(workspace, gitPath)));
}

/** A single commit with the files of `target`, such as a merge that became a fast-forward, holds no work. */
async function keepIfUnreachable({ root, runId }: Workspace, commit: string, target: string): Promise<string | null> {
  const trees = await listCommits(root, [
    '--max-count=2',
    '--format=%T',
    '--no-commit-header',
    commit,
    '--not',
    '--branches',
  ]);
  const isRedundant = !trees.length || (trees.length === 1 && trees[0] === (await resolveTree(root, target)));
  return isRedundant ? null : saveCommitRef(root, runId, 'detached', commit);
}

/**
 * Checks `position` out. Work that no branch holds is first saved under a ref, which is returned. New files stay where they
 * are, unless `discard` is set.
 */
export async function moveWorktreeTo(
  workspace: Workspace,
  position: Position,
  { discard = false } = {},
): Promise<string | null> {
  const { root } = workspace;
  const status = await readStatus(root);
  const work = listWorkEntries(workspace, status);
  if (status.head === position.commit && status.branch === position.branch && !work.length) return null;
  const [collisions, saved, detachedRef] = await Promise.all([
    listOverlayCollisions(workspace, [status.head, position.commit]),
    work.length ? saveEntries(workspace, { head: status.head, entries: work }, 'set-aside') : null,
    status.branch === null ? keepIfUnreachable(workspace, status.head, position.commit) : null,
    position.branch && position.branch !== status.branch && requireNotCheckedOut(root, position.branch),
  ]);
  await runWithFileBackup(workspace, collisions, { hide: false }, () => {
    const added = discard ? work.filter((entry) => !entry.tracked && !entry.path.endsWith('/')) : [];
    for (const entry of added) fs.rmSync(encodeNames(path.join(root, entry.path)), { force: true });
    return runGit(root, [
      'checkout',
      '--no-recurse-submodules',
      '--quiet',
      '--force',
      ...(position.branch ? ['-B', position.branch] : ['--detach']),
      position.commit,
    ]);
  });
  return saved?.ref ?? detachedRef;
}
