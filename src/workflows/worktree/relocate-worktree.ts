// Relocates a run whose worktree, or whole repository, was moved or copied.
import fs from 'node:fs';
import path from 'node:path';
import { findGitDirectory } from '../../git/git-directory';
import { listWorktrees } from '../../git/repository';
import { recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunCommonDir, getWorkspace } from '../../run-context/locations';
import { isInside, listDirectory } from '../../util/files';
import {
  findAdminDirectory,
  isCheckoutOf,
  linkWorktree,
  readLinkedWorktreePath,
  requireLinked,
} from '../../worktrees/links';

/** Submodules keep their commits in the worktree's administrative directory, which is about to be removed. */
function backUpSubmodules(ctx: RunWriter, adminDirectory: string): void {
  const modules = path.join(adminDirectory, 'modules');
  if (!fs.existsSync(modules)) return;
  const backupPath = path.join(getWorkspace(ctx).storage, `submodules-${Date.now()}`);
  fs.renameSync(modules, backupPath);
  recordNotice(ctx, `The worktree was deleted. The repositories of its submodules are kept in ${backupPath}.`);
}

/** Returns whether the run has a worktree on disk. If so, updates the journal and git's links to its current path. */
export function locateWorktree(ctx: RunWriter): boolean {
  const commonDir = getRunCommonDir(ctx);
  if (!ctx.run.hasWorktree) return false;
  if (!listDirectory(ctx.run.worktree).length) {
    const adminDirectory = findAdminDirectory(commonDir, ctx.run);
    const worktree = adminDirectory && readLinkedWorktreePath(adminDirectory);
    if (!worktree || findGitDirectory(worktree) !== adminDirectory) {
      if (adminDirectory) backUpSubmodules(ctx, adminDirectory);
      if (fs.existsSync(ctx.run.worktree)) fs.rmdirSync(ctx.run.worktree);
      return false;
    }
    ctx.record({ type: 'relocated', checkout: ctx.run.origin.checkout, worktree });
    recordNotice(ctx, `The worktree was moved to ${worktree}.`);
  }
  requireLinked(commonDir, ctx.run);
  return true;
}

/**
 * Returns the worktree's path now that its repository is at `checkout`. Never takes a worktree that still belongs to
 * the original repository.
 */
function claimWorktree(ctx: RunReader, checkout: string): string {
  const { worktree, origin, id } = ctx.run;
  const commonDir = getRunCommonDir(ctx);
  const adminDirectory = findAdminDirectory(commonDir, ctx.run);
  const relativeWorktree = path.resolve(checkout, path.relative(origin.checkout, worktree));
  const movedWithCheckout =
    relativeWorktree !== worktree &&
    adminDirectory &&
    path.basename(findGitDirectory(relativeWorktree) ?? '') === path.basename(adminDirectory);
  const gitDir = findGitDirectory(worktree);
  if (!movedWithCheckout && gitDir && fs.existsSync(gitDir) && !isInside(commonDir, gitDir)) {
    if (adminDirectory) fs.rmSync(adminDirectory, { recursive: true });
    return path.join(path.dirname(relativeWorktree), `${path.basename(checkout)}-${id}`);
  }
  const worktreePath = movedWithCheckout || !gitDir ? relativeWorktree : worktree;
  if (adminDirectory && (movedWithCheckout || gitDir)) linkWorktree(adminDirectory, worktreePath);
  return worktreePath;
}

/** Points a run whose checkout no longer belongs to this repository at the repository's main checkout. */
export async function relocateCheckout(ctx: RunWriter): Promise<void> {
  const commonDir = getRunCommonDir(ctx);
  const checkout = (await listWorktrees(commonDir))[0]?.path;
  if (!checkout || !isCheckoutOf(commonDir, checkout)) return;
  const previousCheckout = ctx.run.origin.checkout;
  ctx.record({ type: 'relocated', checkout, worktree: claimWorktree(ctx, checkout) });
  recordNotice(
    ctx,
    `It was started in ${previousCheckout}, which has been moved, copied or removed. It continues in ${checkout}.`,
  );
}
