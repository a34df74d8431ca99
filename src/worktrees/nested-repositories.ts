// Repositories nested in a worktree: submodules, and those created there. Removing the worktree deletes their objects.
import fs from 'node:fs';
import path from 'node:path';
import { runGit } from '../git/git';
import { disableFilters, useIsolatedRepository } from '../git/isolated-repository';
import { createInternalCommit, TOOL_IDENTITY } from '../git/objects';
import { resolveRevision } from '../git/repository';
import { listUntrackedPaths, readStatus, type Status } from '../git/status';
import { listTrackedFiles, type TrackedFile } from '../git/tracked';
import { tryLstat } from '../util/files';
import { walkPaths } from './files';
import { writeEntriesTree } from './snapshot';

export interface CheckoutListing {
  /** Includes ignored files, and omits submodules. */
  status: Status;
  trackedFiles: TrackedFile[];
}

export async function listCheckout(checkout: string): Promise<CheckoutListing> {
  const [status, trackedFiles] = await Promise.all([
    readStatus(checkout, ['--ignored=matching', '--ignore-submodules=all']),
    listTrackedFiles(checkout),
  ]);
  return { status, trackedFiles };
}

type ToolOutputMatcher = (stats: fs.Stats) => boolean;

/** Whether set-up or a check created `repository`, such as a cloned dependency, and nobody has written in it since. */
async function isToolRepository(repository: string, isToolOutput: ToolOutputMatcher): Promise<boolean> {
  // A submodule's commits are stored outside its directory.
  if (!tryLstat(path.join(repository, '.git'))?.isDirectory()) return false;
  for await (const { stats } of walkPaths(repository, '.')) if (stats.isFile() && !isToolOutput(stats)) return false;
  return true;
}

/** Lists their directories at every depth, relative to `root`. */
export async function listNestedRepositories(
  root: string,
  { status, trackedFiles }: CheckoutListing,
  isToolOutput: ToolOutputMatcher,
): Promise<string[]> {
  const submodules = trackedFiles.flatMap(({ gitPath, isSubmodule }) => (isSubmodule ? gitPath : []));
  // Git lists an ignored directory without its contents.
  const untracked = listUntrackedPaths(status).flatMap((file) => (file.endsWith('/') ? file.slice(0, -1) : []));
  const isRepository = (directory: string): boolean => fs.existsSync(path.join(root, directory, '.git'));
  const directories = submodules.filter(isRepository);
  for (const directory of untracked)
    for await (const { relativePath, stats } of walkPaths(root, directory, (candidate) => !isRepository(candidate)))
      if (stats.isDirectory() && isRepository(relativePath)) directories.push(relativePath);
  const repositories: string[] = [];
  for (const directory of directories) {
    const repository = path.join(root, directory);
    if (await isToolRepository(repository, isToolOutput)) continue;
    // A repository that git cannot read is still listed, and then fails to be saved.
    const descendants = await useIsolatedRepository(repository, listCheckout).then(
      (listing) => listNestedRepositories(repository, listing, isToolOutput),
      () => [],
    );
    repositories.push(directory, ...descendants.map((nestedPath) => `${directory}/${nestedPath}`));
  }
  return repositories;
}

export async function hasUncommitted(repository: string): Promise<boolean> {
  const args = ['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=all'];
  return (await useIsolatedRepository(repository, (cwd) => runGit(cwd, args))) !== '';
}

/** The newest commits that no remote has. A submodule's are often on no branch, so the reflog counts. */
async function listUnpublishedTips(repository: string): Promise<string[]> {
  const listed = await runGit(repository, ['rev-list', '--parents', '--all', '--reflog', '--not', '--remotes']);
  const commits = listed ? listed.split('\n').map((line) => line.split(' ')) : [];
  const parents = new Set(commits.flatMap((line) => line.slice(1)));
  return commits.flatMap(([commit = '']) => (parents.has(commit) ? [] : commit));
}

/**
 * Creates one commit with the current files, from which every unpublished commit is reachable. Resolves to null if
 * there is nothing to save.
 */
async function createBackupCommit(cwd: string): Promise<string | null> {
  const [tips, head] = await Promise.all([listUnpublishedTips(cwd), resolveRevision(cwd, 'HEAD')]);
  if (!tips.length && !(await readStatus(cwd, ['--ignore-submodules=all'])).entries.length) return null;
  // Without its flags and its staged changes, the index hides no difference between HEAD and the files.
  await runGit(cwd, ['read-tree', head ?? '--empty']);
  // An entry that ends with "/" is another repository, which is saved separately.
  const entries = (await readStatus(cwd)).entries.filter((entry) => !entry.path.endsWith('/'));
  // The clean filter of Git LFS would store a file's content in the temporary directory.
  disableFilters(cwd);
  const tree = await writeEntriesTree({ root: cwd }, { head: head ?? '--empty', entries });
  const parents = [...new Set([...(head ? [head] : []), ...tips])];
  return createInternalCommit(cwd, tree, parents, 'Saved by Ralph Worktrees', TOOL_IDENTITY);
}

/**
 * Saves a nested repository's work in `targetRepository`, under a ref that starts with `prefix`. Rejects unless that
 * ref then resolves to the saved commit.
 */
export function saveNestedRepository(
  repository: string,
  targetRepository: string,
  prefix: string,
): Promise<string | null> {
  return useIsolatedRepository(repository, async (cwd) => {
    const commit = await createBackupCommit(cwd);
    if (!commit) return null;
    const ref = `${prefix}-${commit.slice(0, 8)}`;
    const fetchArgs = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', cwd, `${commit}:${ref}`];
    await runGit(targetRepository, ['-c', 'protocol.file.allow=always', ...fetchArgs]);
    if ((await resolveRevision(targetRepository, ref)) !== commit) throw new Error('its history is shallow');
    return ref;
  });
}
