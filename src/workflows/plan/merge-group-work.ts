// A retry starts from the group's newest work: a plan may have an undeclared dependency on one that was integrated
// since.
import { mergeCommits } from '../../delivery/history/changes';
import { runGit } from '../../git/git';
import { createBranchCommit, createInternalCommit } from '../../git/objects';
import { isAncestor } from '../../git/repository';
import { copyOverlay } from '../../planning/overlay/copy-overlay';
import { recordNotice, type RunWriter } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import type { PlanRun } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { formatList } from '../../util/format';
import { ensureSetUp } from '../../verification/setup-commands';
import { moveWorktreeTo } from '../../worktrees/move';
import { snapshotWorktree, stagePaths } from '../../worktrees/snapshot';
import { toRepositoryPath } from '../../worktrees/workspace';

/** Merges the group's integrated work into the plan's branch. Unfinished work is carried over, uncommitted. */
export async function mergeGroupWork(ctx: RunWriter<PlanRun>): Promise<void> {
  const { run, services } = ctx;
  if (!run.parent || run.toJudge !== null || run.pendingMerge) return;
  const group = services.getRun(run.parent);
  if (group.head === run.base || (await isAncestor(run.worktree, group.head, run.head))) return;
  const workspace = getWorkspace(ctx);
  const { root, subfolder } = workspace;
  const { tree, forced } = await snapshotWorktree(workspace, getRunPosition(run), { named: run.spec.files });
  const unfinishedCommit = await createInternalCommit(root, tree, [run.head], 'Unfinished work');
  const acceptedMerge = await mergeCommits(root, subfolder, run.head, group.head);
  const fullMerge = await mergeCommits(root, subfolder, unfinishedCommit, group.head);
  const conflicts = [...new Set([...acceptedMerge.conflicts, ...fullMerge.conflicts])];
  if (conflicts.length)
    return recordNotice(
      ctx,
      `It continues without the newer work of ${formatRunLabel(group)}, which conflicts in ${formatList(conflicts)}.`,
    );

  const message = `Merge ${group.branch} into ${run.branch}`;
  const commit =
    run.head === run.base && (await isAncestor(root, run.head, group.head))
      ? group.head
      : await createBranchCommit(root, acceptedMerge.tree, [run.head, group.head], message);
  await moveWorktreeTo(
    workspace,
    { commit: await createInternalCommit(root, fullMerge.tree, [commit], 'Carried over'), branch: run.branch },
    { discard: true },
  );
  ctx.record({ type: 'rewritten', commit, base: group.head, commits: {} });
  await runGit(root, ['reset', '--quiet', '--mixed', commit]);
  await stagePaths(
    root,
    forced.map((file) => toRepositoryPath(workspace, file)),
  );
  copyOverlay(workspace, getProjectDirectory(group));
  recordNotice(ctx, `Merged the branch of ${formatRunLabel(group)}, up to ${group.head.slice(0, 7)}.`);
  await ensureSetUp(ctx);
}
