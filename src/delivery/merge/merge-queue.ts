// Merges a run's branch into a target: builds the merge, validates it, and only then moves the target.
import { isAncestor, resolveBranchTip } from '../../git/repository';
import { readStatus } from '../../git/status';
import { buildHookOptions } from '../../jobs/commit';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { excludeFromCommits } from '../../verification/checks';
import { advanceBranch, requireNotCheckedOut } from '../../worktrees/branches';
import { runWithFileBackup } from '../../worktrees/file-backup';
import { moveWorktreeTo } from '../../worktrees/move';
import { listWorkEntries } from '../../worktrees/snapshot';
import { toProjectPath } from '../../worktrees/workspace';
import { isBatchable, joinBatch } from './batch-queue';
import { buildCandidate, type Destination } from './candidate';
import { reapplyManualEdits } from './manual-edits';
import { validateCandidate } from './merge-validation';
import { listMigrationErrors } from './migrations';
import { repairPendingMerge } from './repair';
import { createFinalCommit } from './strategy';

export function refuseUncommittedEdits(worktree: string, edits: string[]): void {
  const remediation = 'Commit or discard them there, then try again.';
  if (edits.length)
    throw new RalphError('blocked', `${worktree} has uncommitted changes to ${formatList(edits)}. ${remediation}`);
}

async function returnToBranch(ctx: RunReader): Promise<void> {
  const { worktree, branch } = ctx.run;
  await moveWorktreeTo(getWorkspace(ctx), { commit: await resolveBranchTip(worktree, branch), branch });
}

/** Lists the untracked files that the user has left in the worktree. Throws `blocked` if tracked files are modified. */
async function listUntrackedFiles(ctx: RunReader): Promise<string[]> {
  const status = await readStatus(ctx.run.worktree);
  const work = listWorkEntries(getWorkspace(ctx), status);
  const edits = work.flatMap((entry) => (entry.tracked ? entry.path : []));
  // When the worktree is not on its branch, it contains a pending merge.
  if (status.branch !== ctx.run.branch) return [];
  refuseUncommittedEdits(ctx.run.worktree, edits);
  return work.map((entry) => entry.path);
}

/** Resolves to the commit that the target is now at, or to null if there is more to do first. */
async function buildAndApplyMerge(
  ctx: RunWriter,
  destination: Destination,
  untrackedFiles: string[],
  options?: { reusesFailures: boolean },
): Promise<string | null> {
  const { worktree, branch, parent, pendingMerge: previousMerge } = ctx.run;
  const [onto, source] = await Promise.all([
    resolveBranchTip(worktree, destination.branch),
    resolveBranchTip(worktree, branch),
  ]);
  // After a crash, the target may have moved without the journal saying so.
  if (previousMerge?.target === destination.branch && (await isAncestor(worktree, previousMerge.commit, onto)))
    return previousMerge.commit;
  const candidate = await buildCandidate(ctx, destination, onto, source);
  const pendingMerge = await reapplyManualEdits(ctx, destination, {
    target: destination.branch,
    onto,
    source,
    ...candidate,
    fault: null,
    checks: [],
    baseline: [],
  });
  // Recorded before the worktree leaves its branch, so that recovery knows why it has.
  if (!previousMerge) ctx.record({ type: 'landing', landing: pendingMerge });
  // A repair was checked on this target already, or the user has approved it.
  const isRepaired = pendingMerge.repaired && previousMerge?.onto === onto;
  const migrationErrors = isRepaired
    ? []
    : await listMigrationErrors(getWorkspace(ctx), pendingMerge, pendingMerge.commit);
  // The validation must see what will be merged, and nothing else.
  const validation = await runWithFileBackup(getWorkspace(ctx), untrackedFiles, { hide: true }, async () => {
    await moveWorktreeTo(getWorkspace(ctx), { commit: pendingMerge.commit, branch: null });
    const result = await validateCandidate(ctx, pendingMerge, destination.mayStayRed ?? [], options);
    const fault = [...migrationErrors, result.fault ?? ''].join(' ').trim() || null;
    return {
      ...result,
      fault,
      commit: fault ? pendingMerge.commit : await createFinalCommit(ctx, pendingMerge, destination),
    };
  });
  ctx.record({ type: 'landing', landing: { ...pendingMerge, ...validation } });
  if (validation.fault) return null;
  if (parent) await requireNotCheckedOut(worktree, destination.branch);
  return (await advanceBranch(worktree, destination.branch, onto, validation.commit, buildHookOptions(ctx)))
    ? validation.commit
    : null;
}

/** Untracked files are irrelevant to a conflict, but a merge that fails validation may need them. */
async function repairWithUntrackedFiles(
  ctx: RunContext,
  pendingMerge: PendingMerge,
  untrackedFiles: string[],
): Promise<void> {
  const { origin, toolOutputs } = ctx.run;
  const files = untrackedFiles
    .map((gitPath) => toProjectPath(origin, gitPath))
    .filter((file) => !(file in toolOutputs));
  if (pendingMerge.conflicts.length) excludeFromCommits(ctx, files);
  else if (files.length)
    recordNotice(ctx, `The merge fails without ${formatList(files, 10)}, so its repair includes that after all.`, true);
  await repairPendingMerge(ctx, pendingMerge);
}

/**
 * `onMerged` runs before anything else can be merged into the target. A conflict or a failed validation gets repairs,
 * then a gate.
 */
export async function mergeIntoTarget(
  ctx: RunContext,
  destination: Destination,
  onMerged: (commit: string) => Promise<void>,
): Promise<void> {
  const { worktree } = ctx.run;
  const untrackedFiles = await listUntrackedFiles(ctx);
  if (untrackedFiles.length)
    recordNotice(
      ctx,
      `Not committed in ${worktree}, and so left out of the merge: ${formatList(untrackedFiles, 10)}.`,
      true,
    );
  const tryMerge = async (options?: { reusesFailures: boolean }): Promise<boolean> => {
    const commit = await buildAndApplyMerge(ctx, destination, untrackedFiles, options).catch(async (error: unknown) => {
      await returnToBranch(ctx);
      throw error;
    });
    if (!commit) return false;
    await returnToBranch(ctx);
    await onMerged(commit);
    return true;
  };
  if (isBatchable(ctx, destination) && (await joinBatch(ctx, destination, onMerged, tryMerge))) return;
  do {
    // Repairs happen outside the queue, so that other plans can be merged meanwhile.
    if (ctx.run.pendingMerge?.fault) await repairWithUntrackedFiles(ctx, ctx.run.pendingMerge, untrackedFiles);
  } while (!(await ctx.services.runExclusive(`branch ${destination.branch}`, () => tryMerge(), ctx.signal)));
}

/** Runs `task` with `commit` checked out in the run's worktree and the user's untracked files hidden. */
export async function runOnCommit<T>(ctx: RunReader, commit: string, task: () => Promise<T>): Promise<T> {
  const workspace = getWorkspace(ctx);
  return runWithFileBackup(workspace, await listUntrackedFiles(ctx), { hide: true }, async () => {
    await moveWorktreeTo(workspace, { commit, branch: null });
    try {
      return await task();
    } finally {
      await returnToBranch(ctx);
    }
  });
}
