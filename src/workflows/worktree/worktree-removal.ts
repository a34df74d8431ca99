// Steps shared by all worktree removals: find the files that exist only there, save them, and remove the directory.
import fs from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { resolveInGitDirectory } from '../../git/git-directory';
import { isUneditedCopy } from '../../planning/overlay/copy-overlay';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { restoreOverlay } from '../../planning/restore-overlay';
import type { RunContext, RunReader, RunWriter } from '../../run-context/context';
import { getTrashDirectory, getWorkspace } from '../../run-context/locations';
import { listAllIterations } from '../../runs/model/queries';
import { RalphError } from '../../util/errors';
import { readBytes, tryLstat } from '../../util/files';
import { formatList } from '../../util/format';
import { removeWorktree } from '../../worktrees/add-remove';
import { restoreFileBackups } from '../../worktrees/file-backup';
import { isSameContent, listFilesRecursively } from '../../worktrees/files';
import {
  type CheckoutListing,
  hasUncommitted,
  listCheckout,
  listNestedRepositories,
} from '../../worktrees/nested-repositories';
import { isPlanning } from '../../worktrees/overlay-paths';
import { listUncommittableChanges, listWorkEntries } from '../../worktrees/snapshot';
import { createToolOutputMatcher } from '../../worktrees/tool-activity';
import { toAbsolutePath, toRepositoryPath } from '../../worktrees/workspace';
import { backUpWorktree } from './worktree-backup';

/** The result of inspecting a worktree. */
export interface WorktreeContents extends CheckoutListing {
  /** Its submodules and nested repositories. */
  nestedRepositories: string[];
  /** Files and directories that are neither in git nor in the directory that the run's work was delivered to. */
  worktreeOnlyFiles: string[];
}

async function listWorktreeOnlyFiles(
  ctx: RunReader,
  { trackedFiles }: CheckoutListing,
  targetDirectory: string,
): Promise<string[]> {
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  const readTargetFile = (file: string): Buffer | null => readBytes(path.join(targetDirectory, file));
  const listUntransferred = (file: string): string[] => {
    const worktreePath = toAbsolutePath(workspace, file);
    if (!tryLstat(worktreePath)?.isDirectory())
      return isSameContent(readBytes(worktreePath), readTargetFile(file)) ? [] : [file];
    const isMissingInTarget = (nestedFile: string): boolean => !tryLstat(path.join(targetDirectory, file, nestedFile));
    const isNodeModules = path.basename(file) === 'node_modules';
    return !isNodeModules && listFilesRecursively(worktreePath).some(isMissingInTarget)
      ? [path.posix.join(file, '/')]
      : [];
  };
  const trackedPaths = new Set(trackedFiles.map(({ gitPath }) => gitPath));
  const untrackedNames = run.spec.files
    .map((file) => (file.includes('*') ? picomatch.scan(file).base : file))
    .filter((file) => file && !trackedPaths.has(toRepositoryPath(workspace, file)));
  const written = await listUncommittableChanges(
    workspace,
    [...untrackedNames, ...run.overlay.files],
    (file) => !isUneditedCopy(workspace, file),
  );
  return [
    ...written.filter((file) => !isPlanning(file)).flatMap(listUntransferred),
    ...listOverlayEdits(workspace).flatMap(({ file }) => (readTargetFile(file) ? [] : file)),
  ];
}

/** `targetDirectory` is the project directory that the run's work was delivered to. */
export async function inspectWorktree(ctx: RunWriter, targetDirectory: string): Promise<WorktreeContents> {
  const { worktree } = ctx.run;
  restoreFileBackups(getWorkspace(ctx));
  restoreOverlay(ctx);
  const listing = await listCheckout(worktree);
  const worktreeOnlyFiles = await listWorktreeOnlyFiles(ctx, listing, targetDirectory);
  const nestedRepositories = await listNestedRepositories(worktree, listing, createToolOutputMatcher(worktree));
  return { ...listing, nestedRepositories, worktreeOnlyFiles };
}

/** Lists the changed paths that no commit contains. */
export async function listUncommittedWork(ctx: RunReader, contents: WorktreeContents): Promise<string[]> {
  const files = [
    ...listWorkEntries(getWorkspace(ctx), contents.status).map((entry) => entry.path),
    ...contents.worktreeOnlyFiles,
  ];
  for (const directory of contents.nestedRepositories) {
    if (await hasUncommitted(path.join(ctx.run.worktree, directory))) files.push(`${directory}/`);
  }
  return [...new Set(files)];
}

/**
 * Saves everything that removal would lose, and resolves to the saved locations. Throws `blocked` if the worktree must
 * be kept.
 */
export async function saveWorktreeContents(
  ctx: RunReader,
  contents: WorktreeContents,
  reason: string,
): Promise<string[]> {
  const { worktree, origin } = ctx.run;
  if (fs.existsSync(resolveInGitDirectory(worktree, 'locked')))
    throw new RalphError('blocked', 'it is locked (`git worktree unlock`)');
  const { saved, unsaved } = await backUpWorktree(getWorkspace(ctx), origin.checkout, reason, {
    ...contents,
    written: contents.worktreeOnlyFiles,
    agentIntervals: listAllIterations(ctx.run).flatMap(({ startedAt, endedAt }) =>
      endedAt ? { startMs: Date.parse(startedAt), endMs: Date.parse(endedAt) } : [],
    ),
  });
  if (unsaved.length) throw new RalphError('blocked', `${formatList(unsaved)} could not be saved`);
  return saved;
}

export function removeRunWorktree(ctx: RunContext): Promise<void> {
  const { origin, worktree } = ctx.run;
  return ctx.services.runExclusive('worktrees', () =>
    removeWorktree(origin.checkout, worktree, getTrashDirectory(ctx)),
  );
}

export function deleteStoredOverlay(ctx: RunReader): void {
  fs.rmSync(path.join(getWorkspace(ctx).storage, 'overlay'), { recursive: true, force: true });
}
