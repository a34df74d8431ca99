// Turns a worktree's contents into trees and commits.
import path from 'node:path';
import { runGit, splitNulSeparated, tryGit } from '../git/git';
import {
  type ChangedFile,
  createInternalCommit,
  listCommits,
  listStagedFiles,
  resolveTree,
  saveCommitRef,
  useTemporaryIndex,
} from '../git/objects';
import { findMergeBase, resolveRevision } from '../git/repository';
import { listUntrackedPaths, readStatus, type Status, type StatusEntry } from '../git/status';
import { decodeNames } from '../util/file-names';
import { readJson, readText, tryLstat, writeFileAtomic } from '../util/files';
import { isOverlay } from './overlay-paths';
import { listReplacedLinks, skipPlanningLink } from './planning-link';
import { restoreAcceptedWork } from './restore-accepted';
import { clearUnfinishedOperations } from './unfinished-operations';
import {
  computeFingerprint,
  isWork,
  readModifiedTime,
  toAbsolutePath,
  toProjectPath,
  toRepositoryPath,
  type Workspace,
} from './workspace';

/** Where HEAD should be: on a branch, or detached while a merge is tried. */
export interface Position {
  commit: string;
  branch: string | null;
}

export interface Snapshot {
  tree: string;
  /** What differs from the last accepted commit. */
  files: string[];
  /** New directories that are separate repositories, which git cannot add. */
  nested: string[];
  /** Files and directories that git ignores, excluding caches. */
  ignored: string[];
  /** Those of `files` that git ignores, and that were added by force. */
  forced: string[];
  /** The git paths that remain untracked or ignored. */
  untracked: string[];
}

const joinNulTerminated = (gitPaths: string[]): string => gitPaths.map((file) => `${file}\0`).join('');

/** `removed` is staged first: a deleted directory may have become a file or a link. */
export async function stagePaths(
  root: string,
  gitPaths: string[],
  { removed = [] as string[], index = '' } = {},
): Promise<void> {
  const updateIndex = (paths: string[], ...flags: string[]): Promise<string> =>
    runGit(root, ['update-index', ...flags, '-z', '--stdin'], { input: joinNulTerminated(paths), index });
  const present = [...new Set(gitPaths).difference(new Set(removed))];
  if (removed.length) await updateIndex(removed, '--force-remove');
  if (present.length) await updateIndex(present, '--add', '--remove', '--replace');
}

const listDeletedPaths = (entries: StatusEntry[]): string[] =>
  entries.flatMap((entry) => (entry.deleted ? entry.path : []));

/**
 * Saves any commits made on the branch before it was switched away from: they are not in the working files, and the
 * branch is about to be reset.
 */
async function returnToBranch({ root, runId }: Workspace, { branch, commit }: Position): Promise<void> {
  const tip = await resolveRevision(root, `refs/heads/${branch}`);
  if (tip && tip !== commit) await saveCommitRef(root, runId, 'folded', tip);
  await runGit(root, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
}

/** Whether a commit in `range` has the files of `commit`, as a provisional commit has those of its final one. */
async function hasEquivalentCommit(root: string, range: string, commit: string): Promise<boolean> {
  const trees = await listCommits(root, ['--format=%T', '--no-commit-header', range]);
  return trees.includes(await resolveTree(root, commit));
}

/**
 * Undoes any commits, staging, branch switch or unfinished operation since `position`, keeping the changes in the
 * working files. Resolves to the resulting status, and to what had been staged.
 */
async function resetToPosition(
  workspace: Workspace,
  position: Position,
): Promise<{ status: Status; staged: ChangedFile[] }> {
  const { root, runId } = workspace;
  const readStatusWithIgnored = (): Promise<Status> => readStatus(root, ['--ignored=matching']);
  await clearUnfinishedOperations(root);
  const status = await readStatusWithIgnored();
  const moved = status.head !== position.commit || status.branch !== position.branch;
  if (!moved && !status.entries.some((entry) => entry.staged)) return { status, staged: [] };
  const committed = status.head !== position.commit && status.head !== '(initial)';
  const [staged] = await Promise.all([
    listStagedFiles(root, position.commit),
    committed && saveCommitRef(root, runId, 'folded', status.head),
  ]);
  const fork = committed && (await findMergeBase(root, position.commit, status.head));
  if (fork && fork !== position.commit && !(await hasEquivalentCommit(root, `${fork}..HEAD`, position.commit))) {
    const saved = await saveEntries(
      workspace,
      { head: status.head, entries: listWorkEntries(workspace, status) },
      'moved',
    );
    await restoreAcceptedWork(workspace, position.commit, saved.commit);
  }
  if (!position.branch) await runGit(root, ['update-ref', '--no-deref', 'HEAD', position.commit]);
  else if (position.branch !== status.branch) await returnToBranch(workspace, position);
  await runGit(root, ['reset', '--quiet', '--mixed', position.commit]);
  // `git add --all` replaces the link's index entry, and the reset restores it without its flag.
  for (const link of listReplacedLinks(workspace.overlay))
    if (staged.some((file) => toProjectPath(workspace, file.path) === link)) await skipPlanningLink(workspace, link);
  return { status: await readStatusWithIgnored(), staged };
}

export async function filterIgnored(root: string, gitPaths: string[], flags: string[] = []): Promise<string[]> {
  if (!gitPaths.length) return [];
  const input = joinNulTerminated(gitPaths.map((file) => `./${file}`));
  const { stdout } = await tryGit(root, ['check-ignore', ...flags, '-z', '--stdin'], { input });
  return splitNulSeparated(decodeNames(stdout)).map((file) => file.slice(2));
}

/**
 * Path of the list of new files that the last snapshot staged while git did not ignore them. No agent chose to add
 * those.
 */
const getStagedListPath = ({ storage }: Workspace): string => path.join(storage, 'staged.json');

/** `git add --force` and `git rm --cached` change only the index, so they must be reapplied after the reset. */
async function findIgnoredStagingChanges(
  workspace: Workspace,
  staged: ChangedFile[],
): Promise<{ added: string[]; removed: string[] }> {
  const previouslyStaged = new Set(staged.length ? (readJson(getStagedListPath(workspace)) as string[] | null) : []);
  const candidates = staged.filter(({ path: gitPath, status }) => {
    if (status === 'added' && previouslyStaged.has(gitPath)) return false;
    const entry = { path: gitPath, tracked: status !== 'added', staged: true };
    return status !== 'modified' && tryLstat(path.join(workspace.root, gitPath)) && isWork(workspace, entry);
  });
  const candidatePaths = candidates.map((change) => change.path);
  const ignored = new Set(await filterIgnored(workspace.root, candidatePaths, ['--no-index']));
  const listIgnoredByStatus = (status: string): string[] =>
    candidates.flatMap((change) => (change.status === status && ignored.has(change.path) ? change.path : []));
  return { added: listIgnoredByStatus('added'), removed: listIgnoredByStatus('deleted') };
}

/** Stages, by name, all work since `position`. `forced` files are staged even where git ignores them. */
export async function snapshotWorktree(
  workspace: Workspace,
  position: Position,
  { named = [], forced = [] }: { named?: string[]; forced?: string[] } = {},
): Promise<Snapshot> {
  const { root } = workspace;
  const { status, staged } = await resetToPosition(workspace, position);
  const ignoredChanges = await findIgnoredStagingChanges(workspace, staged);
  const work = status.entries.filter((entry) => isWork(workspace, entry, named));
  const isSubmodule = (gitPath: string): boolean =>
    Boolean(readText(path.join(root, '.gitmodules'))?.includes(`path = ${gitPath.slice(0, -1)}\n`));
  const nested = work.map((entry) => entry.path).filter((gitPath) => gitPath.endsWith('/') && !isSubmodule(gitPath));
  const workPaths = work.flatMap((entry) => (nested.includes(entry.path) ? [] : entry.path.replace(/\/$/, '')));
  const gitPaths = [
    ...new Set([
      ...workPaths,
      ...ignoredChanges.added,
      ...ignoredChanges.removed,
      ...forced.map((file) => toRepositoryPath(workspace, file)),
    ]),
  ];
  writeFileAtomic(getStagedListPath(workspace), JSON.stringify(workPaths));
  await stagePaths(root, gitPaths, { removed: [...listDeletedPaths(work), ...ignoredChanges.removed] });
  const ignored = status.ignored.filter((gitPath) =>
    isWork(workspace, { path: gitPath, tracked: false, staged: false }),
  );
  const stagedPaths = new Set(gitPaths);
  const toProjectPaths = (paths: string[]): string[] => paths.map((file) => toProjectPath(workspace, file));
  return {
    tree: await runGit(root, ['write-tree']),
    files: toProjectPaths(gitPaths),
    nested: toProjectPaths(nested),
    ignored: toProjectPaths(ignored),
    forced: toProjectPaths(ignoredChanges.added).filter((file) => !forced.includes(file)),
    untracked: listUntrackedPaths(status).filter((gitPath) => !stagedPaths.has(gitPath)),
  };
}

/** The named files that have changed and that no commit will show: ignored ones, and the overlay. */
export async function listUncommittableChanges(
  workspace: Workspace,
  named: string[],
  hasChanged: (file: string) => boolean,
): Promise<string[]> {
  const inside = named.filter((file) => !path.isAbsolute(file) && !toRepositoryPath(workspace, file).startsWith('..'));
  const written = inside.filter((file) => tryLstat(toAbsolutePath(workspace, file)) && hasChanged(file));
  if (!written.length) return [];
  const ignored = await filterIgnored(
    workspace.root,
    written.map((file) => toRepositoryPath(workspace, file)),
  );
  return written.filter((file) => isOverlay(workspace, file) || ignored.includes(toRepositoryPath(workspace, file)));
}

/** Call before tools run. The returned function tells whether they rewrote a recorded tool output. */
export function watchToolOutputs(workspace: Workspace): (file: string) => boolean {
  const stamps = new Map(
    Object.keys(workspace.toolOutputs).map((file) => [file, readModifiedTime(toAbsolutePath(workspace, file))]),
  );
  return (file) => stamps.has(file) && stamps.get(file) !== readModifiedTime(toAbsolutePath(workspace, file));
}

/** Returns fingerprints of the files that tools wrote since `before`. Without `before`, everything unstaged counts. */
export function findToolOutputs(
  workspace: Workspace,
  after: Status,
  wasRewritten: (file: string) => boolean,
  before?: Status,
): Record<string, string> {
  const work = new Set(before && listWorkEntries(workspace, before).map((entry) => entry.path));
  const outputs = after.entries
    .filter((entry) => !entry.staged && !work.has(entry.path))
    .filter((entry) => isWork(workspace, entry) || wasRewritten(toProjectPath(workspace, entry.path)))
    .map((entry) => toProjectPath(workspace, entry.path))
    .map((file) => [file, computeFingerprint(toAbsolutePath(workspace, file))] as const);
  return Object.fromEntries(
    outputs.filter(([file, fileFingerprint]) => fileFingerprint !== workspace.toolOutputs[file]),
  );
}

export function listWorkEntries(workspace: Workspace, status: Status): StatusEntry[] {
  return status.entries.filter((entry) => isWork(workspace, entry));
}

/** Resolves to the tree of `head` with `entries` as they are on disk. It changes neither the worktree nor its index. */
export function writeEntriesTree(
  { root }: Pick<Workspace, 'root'>,
  { head, entries }: Pick<Status, 'head' | 'entries'>,
): Promise<string> {
  const gitPaths = entries.map((entry) => entry.path);
  return useTemporaryIndex(async (index) => {
    await runGit(root, ['read-tree', head], { index });
    await stagePaths(root, gitPaths, { removed: listDeletedPaths(entries), index });
    return runGit(root, ['write-tree'], { index });
  });
}

/** Saves HEAD and these differences from it under `refs/ralph-worktrees/`, without touching the worktree. */
export async function saveEntries(
  workspace: Workspace,
  { head, entries }: Pick<Status, 'head' | 'entries'>,
  reason: string,
): Promise<{ commit: string; ref: string }> {
  const { root, runId } = workspace;
  const message = `Saved by Ralph Worktrees: ${reason}`;
  const commit = entries.length
    ? await createInternalCommit(root, await writeEntriesTree(workspace, { head, entries }), [head], message)
    : head;
  return { commit, ref: await saveCommitRef(root, runId, reason, commit) };
}

/** Saves the current content of `file` on top of `head`. Resolves to the ref. */
export async function saveFile(workspace: Workspace, head: string, file: string, reason: string): Promise<string> {
  const entries = [{ path: toRepositoryPath(workspace, file), tracked: false, staged: false }];
  return (await saveEntries(workspace, { head, entries }, reason)).ref;
}

/** Saves the worktree's current changes under a ref. */
export async function saveCurrentWork(workspace: Workspace, reason: string): Promise<void> {
  const status = await readStatus(workspace.root);
  if (status.head !== '(initial)')
    await saveEntries(workspace, { head: status.head, entries: listWorkEntries(workspace, status) }, reason);
}

/** Saves a tree that will not be committed, so that it can be shown and recovered. */
export async function saveTree(workspace: Workspace, tree: string, parent: string, reason: string): Promise<string> {
  const commit = await createInternalCommit(workspace.root, tree, [parent], `Saved by Ralph Worktrees: ${reason}`);
  await saveCommitRef(workspace.root, workspace.runId, reason, commit);
  return commit;
}
