// Handles manual changes made in an idle run's worktree: adopts them, or reports them as the reason that the run cannot
// continue.
import { formatConflictMarkerError } from '../../checks/conflict-markers';
import { describeSavedMerge } from '../../delivery/merge/conflict-answer';
import { tryGit } from '../../git/git';
import { listCommits, saveCommitRef } from '../../git/objects';
import { findMergeBase, isAncestor, resolveBranchTip, resolveRevision } from '../../git/repository';
import { readStatus } from '../../git/status';
import { findSuccessors } from '../../git/successors';
import { commitWork } from '../../jobs/commit';
import { getCommitScope } from '../../jobs/repair';
import { recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import { hasUnjudgedWork, isClosed } from '../../runs/model/queries';
import { isGroup } from '../../runs/model/tree';
import { RalphError } from '../../util/errors';
import { formatList, toSingleLine } from '../../util/format';
import { excludeFromCommits } from '../../verification/checks';
import { findUncommittableFiles } from '../../verification/unsafe-changes';
import { advanceBranch, requireNotCheckedOut } from '../../worktrees/branches';
import { moveWorktreeTo } from '../../worktrees/move';
import { isPlanning } from '../../worktrees/overlay-paths';
import { listWorkEntries, snapshotWorktree } from '../../worktrees/snapshot';
import { findUnfinishedOperation } from '../../worktrees/unfinished-operations';
import { toProjectPath } from '../../worktrees/workspace';

/**
 * A group's worktree is detached while members are merged. Manual commits made there are intended for the group's
 * branch.
 */
async function adoptDetachedCommits({ run }: RunReader, tip: string): Promise<string> {
  const { worktree, branch } = run;
  const added = await listCommits(worktree, ['--first-parent', `${tip}..HEAD`]);
  const [head, oldest] = [added[0], added.at(-1)];
  if (!head || (await resolveRevision(worktree, `${oldest}^`)) !== tip) return tip;
  await requireNotCheckedOut(worktree, branch);
  return (await advanceBranch(worktree, branch, tip, head)) ? head : resolveBranchTip(worktree, branch);
}

/** Resolves to the tip of the run's branch. Throws if a git operation is in progress in the worktree. */
async function resolveIdleBranchTip(ctx: RunReader): Promise<string> {
  const { run } = ctx;
  const { worktree, branch } = run;
  const operation = await findUnfinishedOperation(worktree);
  if (operation)
    throw new RalphError(
      'worktree',
      `A git ${operation} is unfinished in ${worktree}. Finish or abort it there, then try again.`,
    );
  const ref = `refs/heads/${branch}`;
  const { stdout, exitCode } = await tryGit(worktree, ['rev-parse', ref, '--symbolic-full-name', 'HEAD']);
  const [tip = '', checkedOut] = stdout.toString().split('\n');
  if (exitCode !== 0) return resolveBranchTip(worktree, branch);
  if (isGroup(run)) return checkedOut === 'HEAD' ? adoptDetachedCommits(ctx, tip) : tip;
  // A worktree that has only been used manually may be on any branch.
  if (checkedOut === ref || !(run.iteration || run.questionsAsked)) return tip;
  throw new RalphError(
    'worktree',
    `${worktree} is not on ${branch}. Run \`git switch ${branch}\` there, then try again.`,
  );
}

/** A rebase moves the commit that the run's changes are counted from. */
async function computeRebasedBase({ run, services }: RunReader, tip: string): Promise<string> {
  const target = run.parent ? services.getRun(run.parent).branch : run.origin.branch;
  // After the merge, the target contains the run's own commits.
  const isMerged = run.integrated || run.delivery !== null;
  return (await findMergeBase(run.worktree, tip, isMerged ? run.base : `refs/heads/${target}`)) ?? run.base;
}

async function adoptRewrite(ctx: RunWriter, tip: string): Promise<void> {
  const { run } = ctx;
  const runCommits = [...run.tasks, ...run.iterations].flatMap(({ commit }) => commit ?? []);
  const isWork = (gitPath: string): boolean => !isPlanning(toProjectPath(run.origin, gitPath));
  const commits = await findSuccessors(run.worktree, runCommits, { before: run.head, tip }, isWork);
  const ref = await saveCommitRef(run.worktree, run.id, 'rewritten', run.head);
  ctx.record({ type: 'rewritten', commit: tip, base: await computeRebasedBase(ctx, tip), commits });
  const lostTasks = run.tasks
    .filter(({ commit }) => commit && commits[commit] === null)
    .map(({ name }) => `"${toSingleLine(name, 60)}"`);
  const reopened = lostTasks.length ? ` It lacks the work of ${formatList(lostTasks)}, which is open again.` : '';
  recordNotice(
    ctx,
    `${run.branch} was rewritten, and the run continues from its new tip; the old tip is kept in ${ref}.${reopened}`,
    lostTasks.length > 0,
  );
}

/**
 * Preserves the user's commits, amends and rebases. Only commits on top of an unfinished job are folded into that job.
 */
export async function adoptManualCommits(ctx: RunWriter): Promise<void> {
  const { run } = ctx;
  // Any change in that state may be the agent's, and is handled when its work is judged.
  if (hasUnjudgedWork(run) || isClosed(run)) return;
  const tip = await resolveIdleBranchTip(ctx);
  if (tip === run.head) return;
  if (!(await isAncestor(run.worktree, run.head, tip))) return adoptRewrite(ctx, tip);
  // Until they are folded in, the next agent could reset them away.
  if (run.midJob) await saveCommitRef(run.worktree, run.id, 'by-hand', tip);
  else ctx.record({ type: 'adopted', commit: tip, tasks: [] });
}

/**
 * Drops a merge that was refused or is waiting at a gate if the branch has new commits, which that merge does not
 * cover.
 */
export async function dropStalePendingMerge(ctx: RunWriter): Promise<void> {
  const { pendingMerge, worktree, branch } = ctx.run;
  if (!pendingMerge) return;
  const tip = await resolveBranchTip(worktree, branch);
  if (
    tip === pendingMerge.source ||
    (await isAncestor(worktree, pendingMerge.commit, `refs/heads/${pendingMerge.target}`))
  )
    return;
  if ((await readStatus(worktree)).branch === null) {
    const savedRef = await moveWorktreeTo(getWorkspace(ctx), { commit: tip, branch }, { discard: true });
    if (savedRef)
      recordNotice(ctx, `${branch} has new commits, so the merge is rebuilt. ${describeSavedMerge(savedRef)}`, true);
  }
  ctx.record({ type: 'landing-dropped' });
}

/**
 * Commits the user's edits made at a gate, and resolves to the committed files. Files that contain secrets stay
 * uncommitted.
 */
export async function commitManualEdits(ctx: RunWriter): Promise<string[]> {
  const { run } = ctx;
  const status = await readStatus(run.worktree);
  const edited = listWorkEntries(getWorkspace(ctx), status).map(({ path }) => toProjectPath(run.origin, path));
  if (!edited.length || run.midJob || status.branch !== run.branch) return [];
  const { secrets, marked } = await findUncommittableFiles(getWorkspace(ctx), edited, run.head);
  if (marked.length)
    throw new RalphError(
      'refused',
      `${formatConflictMarkerError(marked)} Resolve them in ${run.worktree}, then answer again.`,
    );
  for (const { path, what } of secrets) {
    excludeFromCommits(ctx, [path]);
    recordNotice(ctx, `${path} holds ${what}, so it is left out of the commits.`, true);
  }
  const { files } = await snapshotWorktree(getWorkspace(ctx), getRunPosition(run));
  if (!files.length) return [];
  const errorOutput = await commitWork(ctx, `chore(${getCommitScope(run)}): take in changes made by hand`);
  if (errorOutput)
    throw new RalphError('refused', `Your changes in ${run.worktree} cannot be committed:\n${errorOutput}`);
  ctx.record({ type: 'adopted', commit: await resolveBranchTip(run.worktree, run.branch), tasks: [] });
  recordNotice(
    ctx,
    `Your changes to ${formatList(files, 10)} are committed as ${ctx.run.head.slice(0, 7)}, and are checked with the rest.`,
  );
  return files;
}
