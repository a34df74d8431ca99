// A run that is merged into its group no longer needs its worktree. A later member reuses it, and unused worktrees are
// removed at the end.
import fs from 'node:fs';
import path from 'node:path';
import { isAncestor } from '../../git/repository';
import {
  listRunTree,
  recordNotice,
  type RunContext,
  type RunReader,
  type RunWriter,
  shouldReuseWorktrees,
} from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { Run } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { findBranchOwner } from '../../runs/model/review-items';
import { getErrorMessage } from '../../util/errors';
import { isInUse } from '../../worktrees/in-use';
import { chooseNames, resolveWorktreeRoot, type Subject, toPlanSubject } from '../../worktrees/names';
import { isReusable } from '../../worktrees/reuse';
import { findUnfinishedOperation } from '../../worktrees/unfinished-operations';
import { locateWorktree } from './relocate-worktree';
import {
  deleteStoredOverlay,
  inspectWorktree,
  listUncommittedWork,
  removeRunWorktree,
  saveWorktreeContents,
} from './worktree-removal';

/** After a crash, this marker file distinguishes the run's partially created worktree from an unrelated one. */
export const getCreationMarkerPath = (ctx: RunReader): string => path.join(getWorkspace(ctx).storage, 'making');

const runWithPoolLock = <T>(ctx: RunContext, task: () => Promise<T>): Promise<T> =>
  ctx.services.runExclusive('worktree-pool', task);

/** Chooses a directory that is named after the run and that no other run has claimed. */
function chooseFreeWorktreePath({ run, services, config }: RunReader, takenPath: string): string {
  const { checkout } = run.origin;
  const subject: Subject = run.plan ? toPlanSubject(run.plan) : { kind: 'phase', phase: run.phase?.number ?? '' };
  const others = services.listRuns().filter(({ id }) => id !== run.id);
  const location = { checkout, root: resolveWorktreeRoot(checkout, config.worktree.root) };
  return chooseNames(subject, location, {
    branches: [],
    worktrees: [takenPath, ...others.map((other) => other.worktree)],
  }).worktree;
}

/**
 * Lists the other runs in this run's tree that are integrated and still have a worktree, those of the same kind first.
 */
function listIntegratedWorktreeOwners(ctx: RunReader): Run[] {
  const { id, kind } = ctx.run;
  return listRunTree(ctx)
    .filter((run) => run.integrated && run.hasWorktree && run.id !== id && !run.damage)
    .sort((a, b) => Number(b.kind === kind) - Number(a.kind === kind));
}

/**
 * Saves the worktree's contents, and resolves to how it can be released. It is kept if it is in use or holds unmerged
 * work.
 */
async function prepareRelease(ctx: RunContext): Promise<'keep' | 'remove' | 'reuse'> {
  if (ctx.services.isExecuting(ctx.run.id)) return 'keep';
  if (!locateWorktree(ctx)) return 'remove';
  const { worktree, branch, integratedAs } = ctx.run;
  if (!integratedAs || (await findUnfinishedOperation(worktree)) || (await isInUse(worktree))) return 'keep';
  const [contents, isMerged] = await Promise.all([
    inspectWorktree(ctx, getProjectDirectory(findBranchOwner(ctx.run, ctx.services.getRun))),
    isAncestor(worktree, 'HEAD', integratedAs),
  ]);
  if (!isMerged || contents.status.branch !== branch || (await listUncommittedWork(ctx, contents)).length)
    return 'keep';
  const saved = await saveWorktreeContents(ctx, contents, 'landed');
  if (saved.length) recordNotice(ctx, `Saved ${saved.join('; ')}, before ${worktree} was released.`);
  return isReusable(worktree, contents.trackedFiles) ? 'reuse' : 'remove';
}

/** An error in another run's worktree is not fatal: the handler records a notice, and the worktree is kept. */
function createKeptWorktreeHandler(ctx: RunWriter): (error: unknown) => false {
  return (error) => {
    recordNotice(ctx, `Kept ${ctx.run.worktree}: ${getErrorMessage(error)}`);
    return false;
  };
}

function releaseWorktree(ctx: RunWriter): void {
  const { worktree } = ctx.run;
  ctx.record({ type: 'released', worktree: chooseFreeWorktreePath(ctx, fs.existsSync(worktree) ? worktree : '') });
  deleteStoredOverlay(ctx);
}

async function removeAndReleaseWorktree(ctx: RunContext): Promise<void> {
  await removeRunWorktree(ctx);
  releaseWorktree(ctx);
}

/** Resolves to whether the worktree is ready for another run. Removes one that can be released but not reused. */
async function prepareReuse(ctx: RunContext): Promise<boolean> {
  const release = await prepareRelease(ctx);
  if (release === 'remove') await removeAndReleaseWorktree(ctx);
  return release === 'reuse';
}

/**
 * Assigns an idle worktree, with its contents saved, to a new member. Resolves to the previous owner's state before the
 * release, or null if there is none.
 */
export async function claimIdleWorktree(ctx: RunContext): Promise<Run | null> {
  const { services } = ctx;
  if (!shouldReuseWorktrees(ctx) || !ctx.run.parent) return null;
  // The dependency that this run waited for may still be recording its final state.
  while (listIntegratedWorktreeOwners(ctx).some(({ id }) => services.isExecuting(id))) {
    await services.waitForChange();
    ctx.signal.throwIfAborted();
  }
  return runWithPoolLock(ctx, async () => {
    for (const { id } of listIntegratedWorktreeOwners(ctx)) {
      const owner = services.getContext(id);
      if (!(await prepareReuse(owner).catch(createKeptWorktreeHandler(owner)))) continue;
      const previousOwner = owner.run;
      // Claim before releasing, so that the directory always has an owner.
      fs.writeFileSync(getCreationMarkerPath(ctx), '');
      ctx.record({ type: 'relocated', checkout: ctx.run.origin.checkout, worktree: previousOwner.worktree });
      releaseWorktree(owner);
      return previousOwner;
    }
    return null;
  });
}

/**
 * Removes a partially created worktree after a crash. If its previous owner never released it, only withdraws the
 * claim.
 */
export async function removeIncompleteWorktree(ctx: RunContext): Promise<void> {
  if (!fs.existsSync(getCreationMarkerPath(ctx))) return;
  await runWithPoolLock(ctx, async () => {
    const { id, worktree, origin } = ctx.run;
    const isOwnedByOtherRun = ctx.services
      .listRuns()
      .some((run) => run.id !== id && run.worktree === worktree && (run.hasWorktree || run.state !== 'discarded'));
    if (!isOwnedByOtherRun) return removeRunWorktree(ctx);
    ctx.record({ type: 'relocated', checkout: origin.checkout, worktree: chooseFreeWorktreePath(ctx, worktree) });
  });
}

/** Removes a run tree's idle worktrees once its work is finished and no run can reuse them. */
export async function removeIdleWorktrees(ctx: RunContext): Promise<void> {
  const { services, run } = ctx;
  if (!shouldReuseWorktrees(ctx) || run.parent) return;
  await runWithPoolLock(ctx, async () => {
    for (const owner of listIntegratedWorktreeOwners(ctx).map(({ id }) => services.getContext(id))) {
      await prepareRelease(owner)
        .then((release) => (release === 'keep' ? undefined : removeAndReleaseWorktree(owner)))
        .catch(createKeptWorktreeHandler(owner));
    }
  });
}
