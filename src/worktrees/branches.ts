// Moving a branch that may be the user's.
import fs from 'node:fs';
import path from 'node:path';
import { getGitErrorOutput, type GitResult, retryWhileLocked, runGit, tryGit } from '../git/git';
import { type GitHookOptions, runGitWithHooks } from '../git/hooks';
import { resetPaths } from '../git/objects';
import { findRepository, isAncestor, listWorktrees, resolveBranchTip } from '../git/repository';
import { getErrorMessage, RalphError } from '../util/errors';
import { listDirectory, readText } from '../util/files';
import { formatList } from '../util/format';
import { dropRestorePoint, listUndeletedFiles, createRestorePoint, returnToRestorePoint } from './restore-point';

/** Git refuses if any file would be overwritten, regardless of the user's config. */
export const FAST_FORWARD = ['merge', '--quiet', '--ff-only', '--no-overwrite-ignore', '--no-autostash', '--no-squash'];

/** Where a branch is checked out, if anywhere. */
export async function findBranchCheckout(repository: string, branch: string): Promise<string | null> {
  const owningWorktree = (await listWorktrees(repository)).find((worktree) => worktree.branch === branch);
  return owningWorktree && fs.existsSync(owningWorktree.path) ? owningWorktree.path : null;
}

/** Throws `in-use` if `branch`, which is about to be moved, is checked out in any worktree. */
export async function requireNotCheckedOut(repository: string, branch: string): Promise<void> {
  const checkout = await findBranchCheckout(repository, branch);
  if (checkout)
    throw new RalphError(
      'in-use',
      `${branch} is checked out in ${checkout}. Switch that to another branch, then resume.`,
    );
}

/** A rebase detaches HEAD, yet its branch is not free: moving it would break the rebase. */
function requireNoRebase(commonDir: string, branch: string): void {
  const linkedGitDirs = listDirectory(path.join(commonDir, 'worktrees')).map((name) =>
    path.join(commonDir, 'worktrees', name),
  );
  const heads = [commonDir, ...linkedGitDirs].flatMap((gitDir) =>
    ['rebase-merge', 'rebase-apply'].map((kind) => readText(path.join(gitDir, kind, 'head-name'))),
  );
  if (heads.includes(`refs/heads/${branch}\n`))
    throw new RalphError('blocked', `${branch} is being rebased. Finish or abort that, then try again.`);
}

function createBlockedError(branch: string, checkout: string | null, errorOutput: string): RalphError {
  const files = [...errorOutput.matchAll(/^\t(.+)$/gm)].map((line) => line[1] ?? '');
  const cause = files.length
    ? `Your uncommitted ${formatList(files, 10)} in ${checkout} would be overwritten. Commit or move them, then try again.`
    : `git said: ${errorOutput}`;
  return new RalphError('blocked', `${branch} was not moved, and your checkout is untouched. ${cause}`);
}

/** Git would write the files first, and only then find that it cannot move the branch. */
async function requireUnlocked(commonDir: string, branch: string): Promise<void> {
  const lock = path.join(commonDir, 'refs', 'heads', `${branch}.lock`);
  const checkLock = (): Promise<string> => Promise.resolve(fs.existsSync(lock) ? `${lock}: File exists.` : '');
  const errorOutput = await retryWhileLocked(checkLock, String);
  if (errorOutput)
    throw createBlockedError(branch, null, `${errorOutput} If no git is running, delete it, then try again.`);
}

/** Reverses a move in which git left `undeletedFiles` as they were, then throws `blocked`. */
async function rollBackPartialMove(
  checkout: string,
  branch: string,
  { from, to }: { from: string; to: string },
  undeletedFiles: string[],
): Promise<never> {
  await runGit(checkout, ['update-ref', '-m', 'Ralph Worktrees: roll back', `refs/heads/${branch}`, from, to]);
  await resetPaths(checkout, undeletedFiles);
  await returnToRestorePoint(checkout);
  throw new RalphError(
    'blocked',
    `${branch} was not moved, and your checkout is untouched. git could not delete ${formatList(undeletedFiles, 10)} in ${checkout}. Check the directory's write permission, close any program that has the file open, then try again.`,
  );
}

/**
 * Moves the files and the branch together, or restores the files. Resolves to git's error output, which is empty on
 * success.
 */
async function runFastForward(
  checkout: string,
  branch: string,
  from: string,
  to: string,
  hooks?: GitHookOptions,
): Promise<string> {
  const args = [...FAST_FORWARD, to];
  const tryMerge = async (): Promise<string> => {
    await createRestorePoint(checkout, from, to);
    // A stop or a timeout may have ended only a post-merge hook, so the branch tip determines the result.
    const output = await (
      hooks ? runGitWithHooks(checkout, args, hooks) : tryGit(checkout, args).then(getGitErrorOutput)
    ).catch(getErrorMessage);
    const undeletedFiles = (await resolveBranchTip(checkout, branch)) === to ? listUndeletedFiles(checkout) : [];
    if (undeletedFiles.length) return rollBackPartialMove(checkout, branch, { from, to }, undeletedFiles);
    // Git refuses over edits before it writes anything, so whatever has changed then is the user's.
    if (output?.includes('would be overwritten')) dropRestorePoint(checkout);
    else await returnToRestorePoint(checkout);
    return (await resolveBranchTip(checkout, branch)) === from ? output || 'A hook moved it back.' : '';
  };
  return retryWhileLocked(tryMerge, String);
}

/**
 * The user's reference-transaction hook may refuse. A relative `core.hooksPath` resolves against `cwd`, which must
 * therefore not be a run's worktree.
 */
const tryUpdateBranch = (
  commonDir: string,
  branch: string,
  from: string,
  to: string,
  cwd = commonDir,
): Promise<GitResult> =>
  tryGit(cwd, ['update-ref', '-m', 'Ralph Worktrees: merge', `refs/heads/${branch}`, to, from], {
    env: { GIT_DIR: commonDir },
    usesHooks: true,
  });

/**
 * Fast-forwards `branch` from `from` to `to`, atomically. If it is checked out, `git merge` does this and refuses to
 * overwrite any edit. Resolves to true once the branch contains `to`, and to false if it was moved concurrently.
 */
export async function advanceBranch(
  repository: string,
  branch: string,
  from: string,
  to: string,
  hooks?: GitHookOptions,
): Promise<boolean> {
  const [checkout, tip, { commonDir }] = await Promise.all([
    findBranchCheckout(repository, branch),
    resolveBranchTip(repository, branch),
    findRepository(repository),
  ]);
  requireNoRebase(commonDir, branch);
  if (tip !== from) return false;
  await requireUnlocked(commonDir, branch);
  const errorOutput = checkout
    ? await runFastForward(checkout, branch, from, to, hooks)
    : getGitErrorOutput(await tryUpdateBranch(commonDir, branch, from, to, hooks?.checkout));
  const newTip = await resolveBranchTip(repository, branch);
  if (newTip === to) return true;
  if (newTip !== from) return isAncestor(repository, to, newTip);
  hooks?.signal.throwIfAborted();
  throw createBlockedError(branch, checkout, errorOutput);
}

/** Like `advanceBranch`, but throws `in-use` if `branch` is checked out. */
export async function advanceGroupBranch(
  repository: string,
  commonDir: string,
  branch: string,
  { from, to }: { from: string; to: string },
): Promise<boolean> {
  await requireNotCheckedOut(repository, branch);
  requireNoRebase(commonDir, branch);
  // After a failure, `advanceBranch` finds the cause.
  return (
    (await tryUpdateBranch(commonDir, branch, from, to)).exitCode === 0 || advanceBranch(repository, branch, from, to)
  );
}
