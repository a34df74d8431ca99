// Removes run worktrees once all their contents are merged or saved.
import fs from 'node:fs';
import { reconcileMergeState } from '../../delivery/merge/merge';
import { runGit } from '../../git/git';
import { isAncestor, resolveRevision } from '../../git/repository';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { listRunWithDescendants, recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import { formatRunLabel } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { findRootRun, listSkippedRuns } from '../../runs/model/tree';
import { getErrorMessage } from '../../util/errors';
import { formatList } from '../../util/format';
import { removeBranch, removeMergedBranches } from '../../worktrees/add-remove';
import { hasWindow } from '../../worktrees/in-use';
import { locateWorktree } from './relocate-worktree';
import { removeIncompleteWorktree } from './worktree-pool';
import {
  deleteStoredOverlay,
  inspectWorktree,
  listUncommittedWork,
  removeRunWorktree,
  saveWorktreeContents,
  type WorktreeContents,
} from './worktree-removal';

/** Names the run's worktree, or its branch if the worktree was released. */
const describeRunResources = ({ run }: RunReader): string => (run.released ? `the branch ${run.branch}` : run.worktree);

export const formatKeptMessage = (ctx: RunReader, reason: string): string =>
  `Kept ${describeRunResources(ctx)}: ${reason.replace(/\.?$/, '.')}`;

/** A finished branch that the user merged themselves, or through a pull request, is merged too. */
function mayBeMerged({ run, services }: RunReader): boolean {
  const wasUndone = [run, findRootRun(run, services.getRun)].some(({ undoCommit }) => undoCommit);
  return run.state === 'merged' || (run.state === 'done' && !wasUndone && run.head !== run.base);
}

/**
 * Lists the revisions that contain a merged run's commits. After a squash or a rebase, the user's branch has the
 * changes but not the commits.
 */
function listContainingRevisions({ run, services }: RunReader): string[] {
  const { state, delivery } = findRootRun(run, services.getRun);
  return [`refs/heads/${run.origin.branch}`, ...(state === 'merged' && delivery ? [delivery.source] : [])];
}

/** Returns the reason not to remove a possibly merged run's worktree, or null if it can be removed. */
async function findReasonToKeep(ctx: RunReader, contents: WorktreeContents | null): Promise<string | null> {
  const { run } = ctx;
  const { checkout, branch } = run.origin;
  const isMerged = async (commit: string): Promise<boolean> => {
    for (const revision of listContainingRevisions(ctx)) if (await isAncestor(checkout, commit, revision)) return true;
    return false;
  };
  const status = contents?.status;
  const tip = status?.branch === run.branch ? status.head : await resolveRevision(checkout, `refs/heads/${run.branch}`);
  if (tip && !(await isMerged(tip))) return `${run.branch} has commits that are not merged into ${branch}`;
  if (status && status.head !== tip && !(await isMerged(status.head)))
    return `it is at a commit that is not merged into ${branch}`;
  if (!contents && run.state !== 'merged' && listOverlayEdits(getWorkspace(ctx)).length)
    return 'its planning files are copied to the checkout only by Merge';
  const files = contents ? await listUncommittedWork(ctx, contents) : [];
  return files.length ? `it has uncommitted files: ${formatList(files, 10)}` : null;
}

/**
 * Saves the contents of the worktree and the branch, then removes both. Rejects with the reason if that is not
 * possible.
 */
async function removeWorktreeAndBranch(
  ctx: RunContext,
  contents: WorktreeContents | null,
  reason: string,
): Promise<string[]> {
  const { id, branch, base, origin, hasWorktree } = ctx.run;
  const saved = contents ? await saveWorktreeContents(ctx, contents, reason) : [];
  if (hasWorktree) await removeRunWorktree(ctx);
  // A run without `base` never created a branch, so a branch of that name is not its own.
  const ref = base && (await removeBranch(origin.checkout, id, branch, base));
  deleteStoredOverlay(ctx);
  ctx.record({ type: 'cleaned' });
  return ref && reason === 'discarded' ? [`its commits as ${ref}`, ...saved] : saved;
}

/** Resolves to a message that says whether the worktree was removed or kept. */
async function cleanUpRun(ctx: RunContext): Promise<string> {
  try {
    const worktreeExists = locateWorktree(ctx) && fs.existsSync(ctx.run.worktree);
    const { id, state, origin } = ctx.run;
    const isDiscarded = state === 'discarded';
    if (ctx.services.isExecuting(id)) return formatKeptMessage(ctx, 'it is in use');
    if (!isDiscarded && !mayBeMerged(ctx)) return formatKeptMessage(ctx, `it is not merged (${state})`);
    if (worktreeExists && hasWindow(ctx.run.worktree))
      return formatKeptMessage(ctx, 'a window has it open. Close that, or use Clean Up Worktrees there');
    const contents = worktreeExists ? await inspectWorktree(ctx, getOriginDirectory(origin)) : null;
    const reason = isDiscarded ? null : await findReasonToKeep(ctx, contents);
    if (reason) return formatKeptMessage(ctx, reason);
    const resources = describeRunResources(ctx);
    const saved = await removeWorktreeAndBranch(ctx, contents, isDiscarded ? 'discarded' : 'cleaned');
    return `Removed ${resources}.${saved.length ? ` Saved ${saved.join('; ')}.` : ''}`;
  } catch (error) {
    return formatKeptMessage(ctx, getErrorMessage(error));
  }
}

/**
 * Most members have only a branch left, and those are removed in one batch. The group's branch contains their commits
 * too.
 */
async function removeMemberBranches(root: RunReader, members: RunContext[]): Promise<string[]> {
  const released = members.filter(({ run }) => run.released && run.state === 'merged');
  if (!released.length) return [];
  const branches = released.map(({ run }) => run.branch);
  // On failure, `cleanUpRun` retries each branch and reports the cause.
  const removed = await removeMergedBranches(root.run.origin.checkout, branches, listContainingRevisions(root)).catch(
    (): string[] => [],
  );
  for (const member of released.filter(({ run }) => removed.includes(run.branch))) member.record({ type: 'cleaned' });
  return removed.length ? [`Removed the branch${removed.length > 1 ? 'es' : ''} ${formatList(removed, 10)}.`] : [];
}

/** Cleans up `members`, which belong to the run tree of `root`. Resolves to the result messages. */
export async function cleanUpRuns(root: RunContext, members: RunContext[]): Promise<string[]> {
  locateWorktree(root);
  await reconcileMergeState(root);
  const branchMessages = await removeMemberBranches(root, members);
  const lines: string[] = [];
  for (const member of members.filter(({ run }) => run.hasWorktree || run.released))
    lines.push(await cleanUpRun(member));
  return [...lines, ...branchMessages];
}

/** Names the saved ref with the latest work. Each run's notices list all of its refs. */
async function formatDiscardMessage(ctx: RunReader): Promise<string> {
  const { origin, branch } = ctx.run;
  const prefixes = listRunWithDescendants(ctx).map(({ id }) => `refs/ralph-worktrees/${id}/`);
  const args = ['for-each-ref', '--sort=-committerdate', '--format=%(refname)', ...prefixes];
  const refs = (await runGit(origin.checkout, args)).split('\n');
  // A group's own branch has all the work that it integrated.
  const [ref = ''] = prefixes.flatMap((prefix) => refs.filter((name) => name.startsWith(prefix)));
  return `Discarded ${formatRunLabel(ctx.run)}.${ref && ` To restore its work: git branch ${branch} ${ref}`}`;
}

/** Discards an idle run, its descendants and the runs that it skipped. Resolves to one line, and a message for whatever is left. */
export async function discardRun(ctx: RunContext): Promise<string[]> {
  const lines: string[] = [];
  const members = listRunWithDescendants(ctx);
  // Their branches are based on the group's work, so they could never be merged without it.
  const skipped = listSkippedRuns(members, ctx.services.getRun).filter(
    ({ id, parent }) => !parent && !ctx.services.isExecuting(id),
  );
  // The run itself is last, so that it can be discarded again after a crash partway through.
  for (const { id, state, hasWorktree, base } of [...skipped, ...members.reverse()]) {
    if (state === 'merged' || (state === 'discarded' && !hasWorktree)) continue;
    const member = ctx.services.getContext(id);
    member.record({ type: 'discarded' });
    if (!hasWorktree) await removeIncompleteWorktree(member);
    if (!hasWorktree && !base) continue;
    const line = await cleanUpRun(member);
    recordNotice(member, line);
    if (member.run.hasWorktree || member.run.released) lines.push(line);
  }
  const { pullRequest } = ctx.run;
  if (pullRequest) lines.push(`Its pull request is left for you to close: ${pullRequest.url}`);
  return [await formatDiscardMessage(ctx), ...lines];
}
