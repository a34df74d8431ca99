// The two files that link a worktree to its repository: its `.git`, and `gitdir` in its administrative directory.
import fs from 'node:fs';
import path from 'node:path';
import { findGitDirectory, readGitLink } from '../git/git-directory';
import { RalphError } from '../util/errors';
import { listDirectory, readText } from '../util/files';

/** In the worktree's administrative directory, where it survives `git worktree move`. */
const OWNER_FILE = 'ralph-run';

export function isCheckoutOf(commonDir: string, checkout: string): boolean {
  const gitDir = findGitDirectory(checkout);
  if (!gitDir || !fs.existsSync(gitDir)) return false;
  return gitDir === commonDir || path.dirname(gitDir) === path.join(commonDir, 'worktrees');
}

/** Returns the worktree path that git has recorded in `adminDirectory`. */
export function readLinkedWorktreePath(adminDirectory: string): string | null {
  const dotGit = readGitLink(path.join(adminDirectory, 'gitdir'));
  return dotGit && path.dirname(dotGit);
}

export function markWorktreeOwner(adminDirectory: string, runId: string): void {
  fs.writeFileSync(path.join(adminDirectory, OWNER_FILE), runId);
}

/**
 * Finds the administrative directory of a run's worktree, even if that has moved. One without `OWNER_FILE` is matched
 * by path, then by name.
 */
export function findAdminDirectory(
  commonDir: string,
  { id, worktree }: { id: string; worktree: string },
): string | undefined {
  const worktreesDirectory = path.join(commonDir, 'worktrees');
  const adminDirectories = listDirectory(worktreesDirectory).map((name) => path.join(worktreesDirectory, name));
  const readOwnerId = (adminDirectory: string): string | null => readText(path.join(adminDirectory, OWNER_FILE));
  const unmarked = adminDirectories.filter((adminDirectory) => readOwnerId(adminDirectory) === null);
  return (
    adminDirectories.find((adminDirectory) => readOwnerId(adminDirectory) === id) ??
    unmarked.find((adminDirectory) => readLinkedWorktreePath(adminDirectory) === worktree) ??
    unmarked.find((adminDirectory) => path.basename(adminDirectory) === path.basename(worktree))
  );
}

export function linkWorktree(adminDirectory: string, worktree: string): void {
  // Windows will not write over a hidden file.
  fs.rmSync(path.join(worktree, '.git'), { force: true });
  fs.writeFileSync(path.join(worktree, '.git'), `gitdir: ${adminDirectory}\n`);
  fs.writeFileSync(path.join(adminDirectory, 'gitdir'), `${path.join(worktree, '.git')}\n`);
}

/**
 * Ensures that git, started in `run.worktree`, finds this worktree and not an enclosing checkout. Rewrites a missing
 * `.git` file. Throws `worktree`, changing nothing, if the directory no longer belongs to this repository.
 */
export function requireLinked(commonDir: string, run: { id: string; worktree: string }): void {
  const { worktree } = run;
  if (!fs.existsSync(worktree) || isCheckoutOf(commonDir, worktree)) return;
  const adminDirectory = findAdminDirectory(commonDir, run);
  const gitDir = findGitDirectory(worktree);
  const isLinkBroken =
    !gitDir || (!fs.existsSync(path.join(gitDir, 'HEAD')) && readText(path.join(worktree, '.git')) !== null);
  if (adminDirectory && isLinkBroken) return linkWorktree(adminDirectory, worktree);
  const remediation = adminDirectory
    ? 'Its .git now belongs to another. Move that .git out of it'
    : 'Git has forgotten it. Rename the directory, keeping what you need from it';
  throw new RalphError(
    'worktree',
    `${worktree} is no longer a worktree of this repository. ${remediation}, then try again.`,
  );
}
