import fs from 'node:fs';
import path from 'node:path';
import { RalphError } from '../util/errors';
import { getGitErrorOutput, runGit, splitNulSeparated, tryGit } from './git';
import { cacheCommitTree } from './object-cache';

export const isObjectId = (name: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(name);

export interface Repository {
  root: string;
  gitDir: string;
  commonDir: string;
  /** A worktree other than the main one. */
  linked: boolean;
}

export async function findRepository(directory: string): Promise<Repository> {
  const result = await tryGit(directory, ['rev-parse', '--show-toplevel', '--git-dir', '--git-common-dir']);
  const [root, gitDir, commonDir] = result.stdout.toString().split('\n');
  if (result.exitCode !== 0 || !root || !gitDir || !commonDir) {
    const remediation = /not a git repository/i.test(result.stderr)
      ? 'Run `git init` and make a first commit.'
      : getGitErrorOutput(result);
    throw new RalphError('no-repository', `${directory} is not in a git repository. ${remediation}`);
  }
  const toRealPath = (file: string): string => fs.realpathSync.native(path.resolve(directory, file));
  return {
    root: toRealPath(root),
    gitDir: toRealPath(gitDir),
    commonDir: toRealPath(commonDir),
    linked: toRealPath(gitDir) !== toRealPath(commonDir),
  };
}

/**
 * Returns the checkout's branch. Throws if HEAD is detached or unborn: a run needs a branch to start from and merge
 * into.
 */
export async function getCurrentBranch(checkout: string): Promise<string> {
  const result = await tryGit(checkout, ['rev-parse', '--symbolic-full-name', 'HEAD']);
  const ref = result.stdout.toString().trim();
  if (result.exitCode !== 0) {
    throw new RalphError('unborn-head', 'This branch has no commit yet. Make a first commit, then try again.');
  }
  if (!ref.startsWith('refs/heads/')) {
    throw new RalphError(
      'detached-head',
      'HEAD is detached. Switch to a branch (`git switch -c <name>`), then try again.',
    );
  }
  return ref.slice('refs/heads/'.length);
}

export async function resolveRevision(cwd: string, revision: string): Promise<string | null> {
  const result = await tryGit(cwd, ['rev-parse', '--verify', '--quiet', revision]);
  return result.exitCode === 0 ? result.stdout.toString().trim() : null;
}

/** Resolves to '' if `ref` is missing. Also caches the commit's tree, which is usually needed next. */
async function resolveCommit(cwd: string, ref: string): Promise<string> {
  const output = await runGit(cwd, [
    'rev-list',
    '-1',
    '--ignore-missing',
    '--no-commit-header',
    '--format=%H %T',
    ref,
    '--',
  ]);
  const [commit = '', tree] = output.split(' ');
  if (tree) cacheCommitTree(commit, tree);
  return commit;
}

export function resolveHead(checkout: string): Promise<string> {
  return resolveCommit(checkout, 'HEAD');
}

export async function resolveBranchTip(cwd: string, branch: string): Promise<string> {
  const tip = await resolveCommit(cwd, `refs/heads/${branch}`);
  if (tip) return tip;
  throw new RalphError(
    'branch-gone',
    `The branch ${branch} no longer exists. Create it again (\`git branch ${branch} <commit>\`).`,
  );
}

/** Lists the names of local and remote-tracking branches. */
export async function listBranches(cwd: string): Promise<string[]> {
  const refs = await runGit(cwd, ['for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes']);
  return refs.split('\n').flatMap((ref) => /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(ref)?.[1] ?? []);
}

export async function isAncestor(cwd: string, ancestor: string, commit: string): Promise<boolean> {
  if (ancestor === commit && isObjectId(commit)) return true;
  return (await tryGit(cwd, ['merge-base', '--is-ancestor', ancestor, commit])).exitCode === 0;
}

/** Null for two commits that share no history. */
export async function findMergeBase(cwd: string, ...args: string[]): Promise<string | null> {
  const result = await tryGit(cwd, ['merge-base', ...args]);
  return result.exitCode === 0 ? result.stdout.toString().trim() : null;
}

export async function listWorktrees(cwd: string): Promise<{ path: string; branch: string | null }[]> {
  const worktrees: { path: string; branch: string | null }[] = [];
  for (const field of splitNulSeparated(await runGit(cwd, ['worktree', 'list', '--porcelain', '-z']))) {
    const last = worktrees.at(-1);
    if (field.startsWith('worktree '))
      worktrees.push({ path: path.resolve(field.slice('worktree '.length)), branch: null });
    else if (last && field.startsWith('branch refs/heads/')) last.branch = field.slice('branch refs/heads/'.length);
  }
  return worktrees;
}

export async function readGitConfigValue(cwd: string, key: string): Promise<string | null> {
  const result = await tryGit(cwd, ['config', '--get', key]);
  return result.exitCode === 0 ? result.stdout.toString().trim() : null;
}

/** Reads the `remote.*` and `branch.*` settings. Git lowercases a key's first and last parts. */
export async function readRemoteSettings(cwd: string): Promise<Map<string, string>> {
  const { stdout } = await tryGit(cwd, ['config', '-z', '--get-regexp', '^(remote|branch)\\.']);
  const entries = splitNulSeparated(stdout.toString()).map((entry) => entry.split('\n'));
  return new Map(entries.map(([key = '', value = '']) => [key, value]));
}
