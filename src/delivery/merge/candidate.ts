// Building a merge commit without touching any checkout.
import type { Strategy } from '../../config/strategies';
import {
  createBranchCommit,
  createInternalCommit,
  listChangedFiles,
  mergeTrees,
  TOOL_IDENTITY,
} from '../../git/objects';
import { findMergeBase, isAncestor } from '../../git/repository';
import type { RunReader } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { Change, PendingMerge } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { listDescendantRuns } from '../../runs/model/tree';
import { isOverlay, isPlanning } from '../../worktrees/overlay-paths';
import { toProjectPath, type Workspace } from '../../worktrees/workspace';
import { applyChanges, mergeCommits, type MergedTree, restoreFilesFrom } from '../history/changes';
import { findLostForkPoint, findUndoneMerge } from '../history/history';
import { dropStaleProgressEdits, filterProgressOnlyFiles } from '../progress/progress-files';

/** A manual commit, or one made under `ralph`, may include the overlay. This removes it from the merge. */
export async function stripOverlay(workspace: Workspace, onto: string, merged: MergedTree): Promise<MergedTree> {
  const overlay = (await listChangedFiles(workspace.root, onto, merged.tree))
    .filter(({ path, status }) => isOverlay(workspace, toProjectPath(workspace, path), status !== 'added'))
    .map(({ path }) => path);
  return restoreFilesFrom(workspace.root, onto, overlay, merged);
}

/**
 * Git moves a new file into its renamed directory, and reports that as a conflict. For a summary, that location is
 * correct.
 */
async function resolveDirectoryRenames(
  workspace: Workspace,
  onto: string,
  source: string,
  merged: MergedTree,
): Promise<MergedTree> {
  const planningConflicts = merged.conflicts.filter((file) => isPlanning(toProjectPath(workspace, file)));
  if (!planningConflicts.length) return merged;
  const { conflicts } = await mergeTrees(workspace.root, onto, source, { followDirectoryRenames: true });
  return {
    ...merged,
    conflicts: merged.conflicts.filter((file) => !planningConflicts.includes(file) || conflicts.includes(file)),
  };
}

export interface Destination {
  branch: string;
  message: string;
  /**
   * Set for the user's branch or a substitute for it, where the user's hooks run. A group's branch gets a plain merge.
   */
  strategy?: Strategy;
  /** Omits the merge commit if the run's branch contains the target and has the merged tree. */
  mayFastForward?: boolean;
  /** Resolves the conflicts that need no agent. */
  resolve?: (merged: MergedTree) => Promise<MergedTree>;
  /** Last edits to the merged tree. */
  transformTree?: (tree: string) => Promise<string>;
  /** Validation commands that may be red there. */
  mayStayRed?: string[];
}

/**
 * Lists the changes to apply to `onto` if its history would make a plain merge wrong: git treats work that was merged
 * and undone as present, on the user's branch and on every branch made from it.
 */
async function listExplicitChanges(ctx: RunReader, onto: string, source: string, fork?: string): Promise<Change[]> {
  const { run, services } = ctx;
  const undone = await findUndoneMerge(run, source);
  // If the run has been rewound since, its new work must replace the old.
  if (undone) return [...undone.changes, { from: undone.source, to: source }];
  const members = listDescendantRuns(run, services.getRun);
  const undoneMembers = (await Promise.all(members.map((member) => findUndoneMerge(member, source)))).filter(
    (merge) => merge !== null,
  );
  const base = fork ?? (undoneMembers.length ? await findMergeBase(run.origin.checkout, onto, source) : null);
  if (!base) return [];
  // A member's work that `base` lacks is part of the run's own change.
  const changes: Change[] = [];
  for (const merge of undoneMembers)
    if (await isAncestor(run.origin.checkout, merge.changes.at(-1)?.to ?? merge.source, base))
      changes.push(...merge.changes);
  return [...changes, { from: base, to: source }];
}

/** One commit whose first parent is `onto`. Where there are conflicts, it holds their markers. */
export async function buildCandidate(
  ctx: RunReader,
  destination: Destination,
  onto: string,
  source: string,
): Promise<Pick<PendingMerge, 'commit' | 'conflicts' | 'repaired' | 'fork'>> {
  const workspace = getWorkspace(ctx);
  const { root, subfolder } = workspace;
  const { pendingMerge, branch } = ctx.run;
  const isUsersHistory = destination.strategy !== undefined;
  const fork = isUsersHistory ? await findLostForkPoint(ctx.run, onto, source) : undefined;
  // A repair is worth keeping even if the target has moved on since.
  const repaired =
    pendingMerge?.repaired === true && pendingMerge.source === source && pendingMerge.target === destination.branch;
  const changes = repaired
    ? [{ from: pendingMerge.onto, to: pendingMerge.commit }]
    : await listExplicitChanges(ctx, onto, source, fork);
  const sides = [destination.branch, branch] as const;
  const rawMerge = await (changes.length
    ? dropStaleProgressEdits(
        ctx.run,
        { source, changes },
        onto,
        await applyChanges(root, subfolder, onto, changes, sides),
      )
    : resolveDirectoryRenames(workspace, onto, source, await mergeCommits(root, subfolder, onto, source, sides)));
  const merged = await stripOverlay(workspace, onto, (await destination.resolve?.(rawMerge)) ?? rawMerge);
  const tree = (await destination.transformTree?.(merged.tree)) ?? merged.tree;
  const commit = await createBranchCommit(root, tree, [...new Set([onto, fork ? onto : source])], destination.message);
  return { commit, conflicts: merged.conflicts.map((file) => toProjectPath(workspace, file)), repaired, fork };
}

/**
 * Returns the user's branch in a form that a run's branch can merge from. After an undo, a plain merge would remove the
 * run's work.
 */
export async function restoreUndoneWork(
  root: Run,
  theirs: string,
  ours: string,
): Promise<{ commit: string; conflicts: string[] }> {
  const { checkout, subfolder } = root.origin;
  const undone = await findUndoneMerge(root, ours);
  if (!undone) return { commit: theirs, conflicts: [] };
  const redone = await applyChanges(checkout, subfolder, theirs, undone.changes);
  const changed = (await listChangedFiles(checkout, theirs, redone.tree)).map(({ path }) => path);
  const { tree, conflicts } = await restoreFilesFrom(
    checkout,
    theirs,
    await filterProgressOnlyFiles(root, undone, changed),
    redone,
  );
  const commit = await createInternalCommit(checkout, tree, [theirs, undone.source], 'The undone work', TOOL_IDENTITY);
  return { commit, conflicts };
}
