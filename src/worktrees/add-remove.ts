// Adding and removing the worktrees themselves.
import fs from 'node:fs';
import path from 'node:path';
import { retryWhileLocked, runGit, tryGit } from '../git/git';
import { findGitDirectory } from '../git/git-directory';
import { type GitHookOptions, runGitWithHooks } from '../git/hooks';
import { saveCommitRef } from '../git/objects';
import { listWorktrees, resolveRevision } from '../git/repository';
import { getErrorMessage, RalphError } from '../util/errors';
import { isInside, listDirectory } from '../util/files';
import { isCheckoutOf, markWorktreeOwner } from './links';
import type { Names } from './names';
import { moveToTrash } from './trash';

export function createWorktreeRoot(checkout: string, root: string): void {
  const created = fs.mkdirSync(root, { recursive: true });
  // A root inside the checkout must not show up there as untracked work.
  if (created && isInside(checkout, root)) fs.writeFileSync(path.join(root, '.gitignore'), '*\n');
}

/** git-crypt looks for its keys in the git directory of whichever worktree calls it. */
export function copyGitCryptKeys(commonDir: string, gitDir: string): void {
  const keys = path.join(commonDir, 'git-crypt');
  if (fs.existsSync(keys)) fs.cpSync(keys, path.join(gitDir, 'git-crypt'), { recursive: true });
}

/** Checks the branch out in a new worktree, starting it at `commit` if there is no such branch yet. */
export async function addWorktree(
  commonDir: string,
  { id, worktree, branch }: Names & { id: string },
  commit: string,
  hooks: GitHookOptions,
): Promise<void> {
  const { checkout } = hooks;
  // `checkout.workers=0` writes files on every core, if there are enough files to benefit.
  const writeFiles = async (cwd: string, args: string[]): Promise<void> => {
    const runOnce = (): Promise<string | null> => runGitWithHooks(cwd, ['-c', 'checkout.workers=0', ...args], hooks);
    const errorOutput = await retryWhileLocked(runOnce, (output) => output ?? '');
    if (errorOutput) throw new Error(errorOutput);
  };
  try {
    createWorktreeRoot(checkout, path.dirname(worktree));
    const exists = await resolveRevision(checkout, `refs/heads/${branch}`);
    // A manually deleted worktree is still registered, and keeps its branch checked out.
    if (exists && !fs.existsSync(worktree))
      await tryGit(checkout, ['worktree', 'remove', '--force', '--force', worktree]);
    const targetArgs = exists ? [worktree, branch] : ['--no-track', '-b', branch, worktree, commit];
    const needsKeys = fs.existsSync(path.join(commonDir, 'git-crypt'));
    await writeFiles(checkout, ['worktree', 'add', '--quiet', ...(needsKeys ? ['--no-checkout'] : []), ...targetArgs]);
    const adminDirectory = findGitDirectory(worktree) ?? '';
    markWorktreeOwner(adminDirectory, id);
    copyGitCryptKeys(commonDir, adminDirectory);
    if (needsKeys) await writeFiles(worktree, ['checkout', '--quiet', '--force']);
  } catch (error) {
    hooks.signal.throwIfAborted();
    const remediation = 'Fix that, or set worktree.root in ralph-worktrees.yaml to a directory that you can write to.';
    throw new RalphError(
      'worktree',
      `The worktree ${worktree} could not be made: ${getErrorMessage(error)}\n${remediation}`,
    );
  }
}

/** Removes a worktree that is registered in this repository, and never any other directory. */
export async function removeWorktree(checkout: string, worktree: string, trash: string): Promise<void> {
  if (!(await listWorktrees(checkout)).some((candidate) => candidate.path === worktree)) return;
  // Removing the directory first handles cases that git refuses: submodules, and a worktree partially created before a
  // crash.
  await moveToTrash(trash, worktree);
  await runGit(checkout, ['worktree', 'remove', '--force', '--force', worktree]);
}

/** Deletes a run's branch. Its tip is kept under the returned ref, unless it equals `start`. */
export async function removeBranch(
  checkout: string,
  runId: string,
  branch: string,
  start: string,
): Promise<string | null> {
  const tip = await resolveRevision(checkout, `refs/heads/${branch}`);
  if (!tip) return null;
  const ref = tip === start ? null : await saveCommitRef(checkout, runId, 'branch', tip);
  await tryGit(checkout, ['branch', '--quiet', '-D', branch]);
  return ref;
}

/** Deletes the `branches` that are fully merged into one of `targetRevisions`. Resolves to the deleted branches. */
export async function removeMergedBranches(
  checkout: string,
  branches: string[],
  targetRevisions: string[],
): Promise<string[]> {
  const format = '--format=%(if)%(worktreepath)%(then)%(else)%(refname:lstrip=2)%(end)';
  const listed = await runGit(checkout, [
    'for-each-ref',
    format,
    ...targetRevisions.map((revision) => `--merged=${revision}`),
    'refs/heads',
  ]);
  const mergedBranches = new Set(listed.split('\n'));
  const merged = branches.filter((branch) => mergedBranches.has(branch));
  if (merged.length) await runGit(checkout, ['branch', '--quiet', '-D', ...merged]);
  return merged;
}

/**
 * Removes the locks that a killed git left in a run's worktree. Call it only when none of the runner's child processes
 * is alive.
 */
export function clearStaleLocks(commonDir: string, { worktree, branch }: Names): void {
  const gitDir = isCheckoutOf(commonDir, worktree) && findGitDirectory(worktree);
  const gitDirFiles = gitDir ? listDirectory(gitDir).map((name) => path.join(gitDir, name)) : [];
  for (const file of [...gitDirFiles, path.join(commonDir, 'refs', 'heads', `${branch}.lock`)]) {
    if (file.endsWith('.lock') && fs.existsSync(file)) fs.rmSync(file);
  }
}
