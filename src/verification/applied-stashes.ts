// Detects a stash entry whose changes are in a worktree. `git stash apply` leaves no trace in git's own state.
import path from 'node:path';
import { listChangedFiles, listTree, readBlobs } from '../git/objects';
import { resolveRevision } from '../git/repository';
import { readStatus } from '../git/status';
import { readBytes } from '../util/files';
import { isWork, type Workspace } from '../worktrees/workspace';

const toLineSet = (content: Buffer | null | undefined): Set<string> =>
  new Set((content?.toString('latin1') ?? '').split(/\r?\n/).filter((line) => line.trim()));

/** Compares lines and not blobs, since git merges a stash entry into a file that has changed since. */
function containsChange([stashBase, stashed, before, after]: (Buffer | null | undefined)[]): boolean {
  const [stashBaseLines, stashedLines] = [toLineSet(stashBase), toLineSet(stashed)];
  const [beforeLines, afterLines] = [toLineSet(before), toLineSet(after)];
  const added = [...stashedLines].filter((line) => !stashBaseLines.has(line) && !beforeLines.has(line));
  if (added.length) return added.every((line) => afterLines.has(line));
  const removed = [...stashBaseLines].filter((line) => !stashedLines.has(line) && beforeLines.has(line));
  return removed.length > 0 && !removed.some((line) => afterLines.has(line));
}

/** Maps each of `stashCommits` that was applied since the commit `from` to the git paths that have its changes. */
export async function findAppliedStashes(
  workspace: Workspace,
  from: string,
  stashCommits: string[],
): Promise<Map<string, string[]>> {
  const { root } = workspace;
  const applied = new Map<string, string[]>();
  if (!stashCommits.length) return applied;
  const { head, entries } = await readStatus(root);
  const committed = head === from || head === '(initial)' ? [] : await listChangedFiles(root, from, head);
  const changedPaths = new Set(
    [...entries, ...committed.map((change) => ({ path: change.path, tracked: true, staged: true }))]
      .filter((entry) => isWork(workspace, entry))
      .map((entry) => entry.path),
  );
  for (const stash of changedPaths.size ? stashCommits : []) {
    // The third parent holds the untracked files of `git stash -u`.
    const untrackedCommit = await resolveRevision(root, `${stash}^3`);
    const trackedPaths = (await listChangedFiles(root, `${stash}^1`, stash)).map((change) => change.path);
    const untrackedPaths = untrackedCommit ? await listTree(root, untrackedCommit, []) : [];
    for (const gitPath of [...trackedPaths, ...untrackedPaths].filter((candidate) => changedPaths.has(candidate))) {
      const revisions = [`${stash}^1`, trackedPaths.includes(gitPath) ? stash : untrackedCommit, from];
      const versions = await readBlobs(
        root,
        revisions.map((revision) => `${revision}:${gitPath}`),
      );
      if (containsChange([...versions, readBytes(path.join(root, gitPath))]))
        applied.set(stash, [...(applied.get(stash) ?? []), gitPath]);
    }
  }
  return applied;
}
