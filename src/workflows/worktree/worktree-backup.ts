// Backs up a worktree's contents, and verifies the backup, before the worktree is removed.
import fs from 'node:fs';
import path from 'node:path';
import { listTree } from '../../git/objects';
import type { Status, StatusEntry } from '../../git/status';
import { isUneditedCopy } from '../../planning/overlay/copy-overlay';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { getErrorMessage } from '../../util/errors';
import { tryLstat } from '../../util/files';
import { formatList, toSingleLine } from '../../util/format';
import { walkPaths } from '../../worktrees/files';
import { toSlug } from '../../worktrees/names';
import { saveNestedRepository } from '../../worktrees/nested-repositories';
import { GENERATED, isOverlay, isPlanning } from '../../worktrees/overlay-paths';
import { saveEntries } from '../../worktrees/snapshot';
import { createIntervalMatcher, createToolOutputMatcher, type Interval } from '../../worktrees/tool-activity';
import { isCache, toProjectPath, toRepositoryPath, type Workspace } from '../../worktrees/workspace';

/** Limits for each ignored file or directory, since a backup stays in the user's repository. */
const MAX_IGNORED_BYTES = 50 * 2 ** 20;
const MAX_IGNORED_FILE_COUNT = 2000;

export interface BackupResult {
  /** Descriptions of what was saved, and where. */
  saved: string[];
  /** What could not be saved, each with the cause. Unless this is empty, the worktree must be kept. */
  unsaved: string[];
}

const toUntrackedEntry = (gitPath: string): StatusEntry => ({ path: gitPath, tracked: false, staged: false });

/** Whether the runner generated or copied the file at `gitPath`. Edited planning files are listed separately. */
function isReproducible(workspace: Workspace, gitPath: string): boolean {
  const file = toProjectPath(workspace, gitPath);
  return (
    GENERATED.includes(file) || (isOverlay(workspace, file) && (isPlanning(file) || isUneditedCopy(workspace, file)))
  );
}

/** Whether a directory at or above `gitPath` is a cache by convention, such as `.pytest_cache` or Cargo's `target`. */
function isInCacheDirectory(root: string, gitPath: string): boolean {
  return gitPath.split('/').some((name, index, names) => {
    const directory = path.join(root, ...names.slice(0, index + 1));
    return name === '__pycache__' || fs.existsSync(path.join(directory, 'CACHEDIR.TAG'));
  });
}

interface IgnoredFile {
  relativePath: string;
  stats: fs.Stats;
}

const exceedsLimits = (files: IgnoredFile[]): boolean =>
  files.length > MAX_IGNORED_FILE_COUNT || files.reduce((sum, { stats }) => sum + stats.size, 0) > MAX_IGNORED_BYTES;

interface BackupInput {
  /** From `listCheckout`. */
  status: Status;
  nestedRepositories: string[];
  /** Ignored files to save regardless of their size. */
  written: string[];
  /** When agents worked in the worktree. */
  agentIntervals: Interval[];
}

interface IgnoredContents {
  /** The ignored files that neither set-up nor a check wrote. */
  files: string[];
  /** Ignored paths that exceed the limits. */
  oversized: string[];
  /** Ignored directories that exceed the limits because of an agent's install or build. */
  regenerable: string[];
}

async function classifyIgnoredPaths(
  workspace: Workspace,
  ignoredPaths: string[],
  isToolOutput: (stats: fs.Stats) => boolean,
  isAgentOutput: (stats: fs.Stats) => boolean,
): Promise<IgnoredContents> {
  const { root } = workspace;
  const result: IgnoredContents = { files: [], oversized: [], regenerable: [] };
  // A nested repository is saved with its history.
  const shouldEnter = (directory: string): boolean => !fs.existsSync(path.join(root, directory, '.git'));
  for (const ignoredPath of ignoredPaths) {
    let files: IgnoredFile[] = [];
    let hasToolOutput = false;
    for await (const file of walkPaths(root, ignoredPath, shouldEnter)) {
      if (!file.stats.isFile() && !file.stats.isSymbolicLink()) continue;
      if (isToolOutput(file.stats)) hasToolOutput = true;
      else if (!isReproducible(workspace, file.relativePath)) files.push(file);
    }
    const isInstall =
      files.length > MAX_IGNORED_FILE_COUNT && (hasToolOutput || isCache(workspace, toUntrackedEntry(ignoredPath)));
    if (isInstall || isInCacheDirectory(root, ignoredPath)) {
      if (exceedsLimits(files)) result.regenerable.push(ignoredPath);
      // A file that was written while no agent ran is the user's.
      files = files.filter(({ stats }) => !isAgentOutput(stats));
    }
    if (exceedsLimits(files)) result.oversized.push(ignoredPath);
    else result.files.push(...files.map(({ relativePath }) => relativePath));
  }
  return result;
}

/** Lists every difference from HEAD that the user might need, and the ignored paths that are too large to save. */
async function listEntriesToSave(
  workspace: Workspace,
  { status, written, agentIntervals }: BackupInput,
): Promise<{ entries: StatusEntry[] } & Omit<IgnoredContents, 'files'>> {
  const isToolOutput = createToolOutputMatcher(workspace.root);
  const isAgentOutput = createIntervalMatcher(agentIntervals);
  const isToolCache = (entry: StatusEntry): boolean => {
    const stats = isCache(workspace, entry) && tryLstat(path.join(workspace.root, entry.path));
    if (!stats) return false;
    return isToolOutput(stats) || (isAgentOutput(stats) && isInCacheDirectory(workspace.root, entry.path));
  };
  const edited = [...written, ...listOverlayEdits(workspace).map(({ file }) => file)].map((file) =>
    toRepositoryPath(workspace, file),
  );
  const editedFiles = edited.filter((gitPath) => !gitPath.endsWith('/'));
  const ignoredPaths = status.ignored.filter((gitPath) => !editedFiles.includes(gitPath));
  const { files, ...unsavable } = await classifyIgnoredPaths(workspace, ignoredPaths, isToolOutput, isAgentOutput);
  const changed = status.entries.filter(
    (entry) => !entry.path.endsWith('/') && !isReproducible(workspace, entry.path) && !isToolCache(entry),
  );
  return { entries: [...changed, ...[...new Set([...files, ...editedFiles])].map(toUntrackedEntry)], ...unsavable };
}

async function saveFiles(workspace: Workspace, head: string, entries: StatusEntry[], reason: string): Promise<string> {
  const { commit, ref } = await saveEntries(workspace, { head, entries }, reason);
  const savedPaths = new Set(await listTree(workspace.root, commit, []));
  const missing = entries.find(
    (entry) => !savedPaths.has(entry.path) && tryLstat(path.join(workspace.root, entry.path))?.isFile(),
  );
  if (missing) throw new Error(`git would not take ${missing.path}`);
  return ref;
}

export async function backUpWorktree(
  workspace: Workspace,
  checkout: string,
  reason: string,
  input: BackupInput,
): Promise<BackupResult> {
  const { root, runId } = workspace;
  const { status, nestedRepositories } = input;
  const { entries, oversized, regenerable } = await listEntriesToSave(workspace, input);
  const result: BackupResult = {
    saved: [],
    unsaved: oversized.map((gitPath) => `${gitPath} (ignored by git, and too large: move or delete it)`),
  };
  if (oversized.length) return result;
  const trySave = (label: string, saving: Promise<string | null>, locationSuffix = ''): Promise<unknown> =>
    saving.then(
      (ref) => ref && result.saved.push(`${label} as ${ref}${locationSuffix}`),
      (error: unknown) => result.unsaved.push(`${label} (${toSingleLine(getErrorMessage(error), 300)})`),
    );
  const fileList = formatList(entries.map((entry) => entry.path));
  // A detached HEAD may be the only reference to its commit.
  if (entries.length || !status.branch)
    await trySave(
      'its files',
      saveFiles(workspace, status.head, entries, reason),
      entries.length ? ` (${fileList}; \`git restore --source <ref> <file>\` restores one)` : '',
    );
  for (const directory of nestedRepositories) {
    // Git will look for a merged submodule commit in the user's own copy of the submodule.
    const checkoutCopy = path.join(checkout, directory);
    const targetRepository = fs.existsSync(path.join(checkoutCopy, '.git')) ? checkoutCopy : checkout;
    const prefix = `refs/ralph-worktrees/${runId}/${reason}-${toSlug(directory)}`;
    await trySave(
      directory,
      saveNestedRepository(path.join(root, directory), targetRepository, prefix),
      targetRepository === checkoutCopy ? ` in ${checkoutCopy}` : '',
    );
  }
  if (regenerable.length) result.saved.push(`nothing that an agent installed or built in ${formatList(regenerable)}`);
  return result;
}
