import fs from 'node:fs';
import path from 'node:path';
import { CHECK_GIT_DIRECTORIES, findGitDirectory } from '../git/git-directory';
import { listDirectory, tryLstat } from '../util/files';
import type { Access } from './policy';
import { createPlaceholders } from './protected-paths';

/**
 * Git replaces a ref through a lock file beside it, so its directory must be writable. The other refs there are
 * protected. A reftable repository has no such directory, and its refs stay read-only: the runner commits.
 */
function prepareBranchAccess(commonDirectory: string, branch: string): Required<Pick<Access, 'write' | 'protect'>> {
  if (!branch.includes('/') || !tryLstat(path.join(commonDirectory, 'refs/heads'))?.isDirectory())
    return { write: [], protect: [] };
  const ref = path.join(commonDirectory, 'refs/heads', branch);
  const directory = path.dirname(ref);
  fs.mkdirSync(directory, { recursive: true });
  const otherRefs = listDirectory(directory)
    .map((name) => path.join(directory, name))
    .filter((file) => file !== ref && !file.endsWith('.lock'));
  return {
    write: [directory, path.join(commonDirectory, 'logs/refs/heads', path.dirname(branch))],
    protect: otherRefs,
  };
}

/** The files of a worktree's writable git directory that select the repository and the config that git reads. */
export function protectGitDirectory(gitDirectory: string): string[] {
  return [
    ...['commondir', 'gitdir'].map((name) => path.join(gitDirectory, name)),
    ...createPlaceholders(gitDirectory, ['config.worktree']),
  ];
}

/**
 * Access to a worktree's files, index and branch, and to git's objects. Never to hooks, git's config or
 * `stateDirectory`.
 */
export function prepareWorktreeAccess(
  { worktree, branch }: { worktree: string; branch: string },
  stateDirectory: string,
  readOnly = false,
): Access {
  const commonDirectory = path.dirname(stateDirectory);
  const link = path.join(worktree, '.git');
  const gitDirectory = findGitDirectory(worktree);
  const parentDirectories = ['worktrees', CHECK_GIT_DIRECTORIES].map((name) => path.join(commonDirectory, name));
  const worktreeGitDirectories =
    gitDirectory && parentDirectories.includes(path.dirname(gitDirectory)) ? [gitDirectory] : [];
  const refs = prepareBranchAccess(commonDirectory, branch);
  const objectStores = ['objects', 'lfs'].map((name) => path.join(commonDirectory, name));
  return {
    stateDirectory,
    write: readOnly ? [] : [worktree, ...objectStores, ...worktreeGitDirectories, ...refs.write],
    unlink: [...worktreeGitDirectories, ...refs.write],
    protect: [
      link,
      stateDirectory,
      ...refs.protect,
      ...['hooks', 'config'].map((name) => path.join(commonDirectory, name)),
      ...createPlaceholders(commonDirectory, ['objects/info/']),
      ...worktreeGitDirectories.flatMap(protectGitDirectory),
    ],
  };
}
