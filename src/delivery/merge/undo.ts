// Undo: reverts a merge on the user's branch.
import { runGit } from '../../git/git';
import { createBranchCommit, listChangedFiles } from '../../git/objects';
import { isAncestor, resolveBranchTip, resolveRevision } from '../../git/repository';
import { buildHookOptions } from '../../jobs/commit';
import type { RunContext, RunReader, RunWriter } from '../../run-context/context';
import type { Delivery } from '../../runs/model/model';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { advanceBranch } from '../../worktrees/branches';
import { isPlanning } from '../../worktrees/overlay-paths';
import { toProjectPath } from '../../worktrees/workspace';
import { applyChanges, invertChanges, restoreFilesFrom } from '../history/changes';
import { revertProgressInCheckout } from '../progress/checkout-progress';
import { filterProgressOnlyFiles, updateProgressFiles } from '../progress/progress-files';
import { listCurrentPlans, readPlanGraph } from './dependencies';
import { formatMergeMessage } from './merge';
import { runOnCommit } from './merge-queue';
import { isReverted } from './merge-state';
import { listCommandsBrokenByRevert } from './merge-validation';

interface UndoTarget extends Delivery {
  /** Its plans are archived, so the roadmap now describes other plans, and only checkboxes may change. */
  isArchived: boolean;
}

/** The commit on which the merge was made. */
const getPreMergeCommit = ({ commit, changes }: Delivery): string => changes[0]?.from ?? `${commit}^`;

async function refuseUndo(
  { run }: RunReader,
  { commit: mergeCommit }: Delivery,
  tip: string,
  cause: string,
): Promise<never> {
  const { checkout } = run.origin;
  const instruction =
    (await resolveRevision(checkout, `${mergeCommit}^2`)) && (await isAncestor(checkout, mergeCommit, tip))
      ? `run \`git revert -m 1 ${mergeCommit.slice(0, 8)}\``
      : `take the work out in a commit whose message has the line "This reverts commit ${mergeCommit}."`;
  throw new RalphError(
    'blocked',
    `${cause} Nothing was changed. To resolve it manually, ${instruction}, then undo again.`,
  );
}

/** Names the delivery's own subject if it is a single commit, as git would. */
async function buildRevertMessage({ run }: RunReader, delivery: Delivery): Promise<string> {
  const { commit: mergeCommit } = delivery;
  const range = `${getPreMergeCommit(delivery)}..${mergeCommit}`;
  const subjects = await runGit(run.origin.checkout, [
    'log',
    '--no-show-signature',
    '--first-parent',
    '--format=%s',
    range,
  ]);
  const subject = subjects && !subjects.includes('\n') ? subjects : formatMergeMessage(run);
  return `Revert "${subject}"\n\nThis reverts commit ${mergeCommit}.`;
}

async function buildRevertedTree(ctx: RunWriter, delivery: UndoTarget, tip: string): Promise<string> {
  const { checkout, branch, subfolder } = ctx.run.origin;
  const { changes, isArchived } = delivery;
  const reverted = await applyChanges(checkout, subfolder, tip, invertChanges(changes));
  // A progress update that conflicts with a later merge's is not reversed, but written again.
  const candidates = isArchived
    ? (await listChangedFiles(checkout, tip, reverted.tree)).map(({ path }) => path)
    : reverted.conflicts;
  const keptFiles = await filterProgressOnlyFiles(ctx.run, delivery, candidates);
  const { tree, conflicts } = keptFiles.length ? await restoreFilesFrom(checkout, tip, keptFiles, reverted) : reverted;
  if (conflicts.length)
    return refuseUndo(
      ctx,
      delivery,
      tip,
      `Later commits on ${branch} conflict with the undo, in ${formatList(conflicts)}.`,
    );
  return keptFiles.length ? updateProgressFiles(ctx, tree, { isUndo: true, isArchived }) : tree;
}

/** Throws `blocked` if later commits need the work. Resolves to a warning if that could not be checked. */
async function validateRevert(
  ctx: RunWriter,
  delivery: Delivery,
  { tip, commit }: { tip: string; commit: string },
  ensureWorktree: () => Promise<void>,
): Promise<string[]> {
  const { checkout, branch } = ctx.run.origin;
  const preMergeCommit = getPreMergeCommit(delivery);
  // With no later change, the revert restores exactly the files from before the merge.
  const laterChanges = await listChangedFiles(checkout, preMergeCommit, commit);
  if (laterChanges.every(({ path }) => isPlanning(toProjectPath(ctx.run.origin, path)))) return [];
  const revert = {
    target: branch,
    onto: tip,
    source: tip,
    commit,
    conflicts: [],
    repaired: false,
    fault: null,
    checks: [],
    baseline: [],
  };
  let broken: string[];
  try {
    await ensureWorktree();
    broken = await runOnCommit(ctx, commit, () => listCommandsBrokenByRevert(ctx, revert, preMergeCommit));
  } catch (error) {
    if (getErrorCode(error) !== 'setup') throw error;
    return [`The result was not validated: ${getErrorMessage(error)}`];
  }
  if (!broken.length) return [];
  const commands = formatList(broken.map((command) => `\`${command}\``));
  return refuseUndo(ctx, delivery, tip, `Later commits on ${branch} need this work: without it, ${commands} fails.`);
}

/**
 * Reverts the merge with a new commit, so that whatever came after it stays. `ensureWorktree` is called if the revert
 * must be validated. Resolves to messages for the user.
 */
export async function undoMerge(ctx: RunContext, ensureWorktree: () => Promise<void>): Promise<string[]> {
  const { origin, state } = ctx.run;
  if (!ctx.run.delivery) throw new Error(`The run ${ctx.run.id} has no merge to undo.`);
  const { checkout, branch } = origin;
  const { plans, findPlan } = await readPlanGraph(origin);
  const isArchived =
    plans.some(({ archived }) => archived) && !listCurrentPlans(ctx.run, ctx.services, findPlan).length;
  const delivery = { ...ctx.run.delivery, isArchived };

  const finishUndo = async (commit: string): Promise<void> => {
    const pendingReason = await revertProgressInCheckout(ctx, commit, delivery);
    ctx.record({ type: 'undone', commit, pendingReason });
  };
  return ctx.services.runExclusive(`branch ${branch}`, async () => {
    for (;;) {
      const tip = await resolveBranchTip(checkout, branch);
      // Already reverted manually, or by an undo that could not finish.
      if (state !== 'merged' || (await isReverted(ctx.run, delivery, tip)))
        return finishUndo(ctx.run.undoCommit ?? tip).then(() => []);
      const tree = await buildRevertedTree(ctx, delivery, tip);
      const commit = await createBranchCommit(checkout, tree, [tip], await buildRevertMessage(ctx, delivery));
      const warnings = await validateRevert(ctx, delivery, { tip, commit }, ensureWorktree);
      if (await advanceBranch(checkout, branch, tip, commit, buildHookOptions(ctx)))
        return finishUndo(commit).then(() => warnings);
    }
  });
}
