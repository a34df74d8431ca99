// Reassigns a finished run's worktree to another run. It is not moved, since Python environments, pnpm's shims and
// Windows junctions contain its path.
import fs from 'node:fs';
import { findGitDirectory, resolveInGitDirectory } from '../git/git-directory';
import { type GitHookOptions, NO_HOOKS, runGitWithHooks } from '../git/hooks';
import type { TrackedFile } from '../git/tracked';
import { tryLstat } from '../util/files';
import { keepOnlyInventory } from './inventory';
import { markWorktreeOwner } from './links';
import type { Names } from './names';

/** Git's per-worktree history files. */
const HISTORY_FILES = ['logs/HEAD', 'ORIG_HEAD', 'FETCH_HEAD', 'COMMIT_EDITMSG', 'refs/worktree'];

/** Whether a checkout would make `worktree` equivalent to a new one. */
export function isReusable(worktree: string, trackedFiles: TrackedFile[]): boolean {
  // An empty file is the sandbox's placeholder.
  if (tryLstat(resolveInGitDirectory(worktree, 'config.worktree'))?.size) return false;
  return trackedFiles.every(({ isWatched, isSubmodule }) => isWatched && !isSubmodule);
}

/**
 * Creates `branch` at `commit` in the worktree, whose other contents must already be saved. Resolves to the retained
 * untracked paths.
 */
export async function reuseWorktree(
  trash: string,
  { id, worktree, branch }: Names & { id: string },
  commit: string,
  hooks: GitHookOptions,
): Promise<Set<string>> {
  markWorktreeOwner(findGitDirectory(worktree) ?? '', id);
  const runOrThrow = async (args: string[]): Promise<void> => {
    const errorOutput = await runGitWithHooks(worktree, args, hooks);
    if (errorOutput) throw new Error(errorOutput);
  };
  await runOrThrow([...NO_HOOKS, 'checkout', '--quiet', '--force', '--no-track', '-b', branch, commit]);
  for (const name of HISTORY_FILES) fs.rmSync(resolveInGitDirectory(worktree, name), { recursive: true, force: true });
  const retainedPaths = await keepOnlyInventory(worktree, trash);
  // As `git worktree add` calls it.
  await runOrThrow(['hook', 'run', '--ignore-missing', 'post-checkout', '--', '0'.repeat(commit.length), commit, '1']);
  return retainedPaths;
}
