// Synchronises the run's branch with the remote's: others' commits are merged in, and only work that passes validation
// is pushed.
import { classifyCheckResult } from '../../checks/verdict';
import { runGit } from '../../git/git';
import { resolveTree, saveCommitRef } from '../../git/objects';
import { isAncestor, resolveRevision } from '../../git/repository';
import { readStatus } from '../../git/status';
import { recheckTasks } from '../../jobs/recheck';
import { listRunTree, recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { Check } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { RalphError } from '../../util/errors';
import { CheckRunner } from '../../verification/check-runner';
import { listValidationCommands } from '../../verification/checks';
import { resolveLocalDependencies } from '../../verification/local-dependencies';
import { ensureSetUp } from '../../verification/setup-commands';
import { dropLegacyFailures, requireTools } from '../../verification/validation';
import { moveWorktreeTo } from '../../worktrees/move';
import { listWorkEntries } from '../../worktrees/snapshot';
import type { Destination } from '../merge/candidate';
import { mergeIntoTarget, refuseUncommittedEdits } from '../merge/merge-queue';
import { fetchBranch, pushHead } from './connection';
import { hasDroppedCommits } from './unpublished';

/** The user's uncommitted edits must not be included in a repair, nor be validated in place of what is pushed. */
export async function requireNoEdits(ctx: RunReader, { newFilesToo = false } = {}): Promise<void> {
  const { worktree } = ctx.run;
  const edits = listWorkEntries(getWorkspace(ctx), await readStatus(worktree)).flatMap(({ path, tracked }) =>
    tracked || newFilesToo ? path : [],
  );
  refuseUncommittedEdits(worktree, edits);
}

export async function advanceRunBranch(
  ctx: RunWriter,
  commit: string,
  flags: { replaced?: true; isProgressOnly?: true } = {},
): Promise<void> {
  await moveWorktreeTo(getWorkspace(ctx), { commit, branch: ctx.run.branch });
  ctx.record({ type: 'pr-advanced', commit, ...flags });
  await ensureSetUp(ctx);
}

/**
 * Merges a fetched commit into the run's branch. The merge queue merges the run into a temporary branch at `commit`,
 * and the run's branch then advances to the result. This reuses the queue's validation, repairs, gate and recovery.
 */
export async function mergeFromCommit(
  ctx: RunContext,
  name: string,
  commit: string,
  mergeOptions: Pick<Destination, 'strategy' | 'resolve'> = {},
): Promise<void> {
  const { id, worktree, branch, pendingMerge } = ctx.run;
  const temporaryBranch = `incoming/${id}/${name}`;
  const ref = `refs/heads/${temporaryBranch}`;
  if (pendingMerge?.target !== temporaryBranch || !(await resolveRevision(worktree, ref)))
    await runGit(worktree, ['update-ref', ref, commit]);
  await mergeIntoTarget(
    ctx,
    { branch: temporaryBranch, message: `Merge ${name} into ${branch}`, ...mergeOptions },
    (merged) => advanceRunBranch(ctx, merged),
  );
  await runGit(worktree, ['update-ref', '-d', ref]);
}

export function listImplementationChecks(run: Run): Check[] {
  return (
    run.iterations.findLast((iteration) => iteration.job === 'implement' && iteration.commit)?.judgement?.checks ?? []
  );
}

/** Validates the exact commit that is pushed. Only failures that the run inherited are allowed. */
async function requirePassingValidation(ctx: RunWriter): Promise<void> {
  await requireNoEdits(ctx);
  const { run } = ctx;
  const previousChecks = listRunTree(ctx).flatMap(({ checked }) => checked);
  const planned = listImplementationChecks(run).flatMap(({ command, outcome }) =>
    outcome === 'passed' ? command : [],
  );
  const commands = [...new Set([...listValidationCommands(run), ...planned])];
  const results = await new CheckRunner(ctx).run(await resolveTree(run.worktree, 'HEAD'), commands, {
    isDelivery: true,
  });
  for (const check of requireTools(await resolveLocalDependencies(ctx, results))) {
    const base = previousChecks.findLast(
      ({ command, weight }) => command === check.command && weight === 'red-at-base',
    );
    const evidence = {
      ...check,
      base: base ? dropLegacyFailures(base) : null,
      canFail: true,
      isExpectedFailure: false,
    };
    if (classifyCheckResult(evidence, { baseHadTests: false, testsMayVanish: true }) === 'fail')
      throw new RalphError(
        'red',
        `${run.branch} was not pushed: \`${check.command}\` fails (${check.detail}). Fix it in ${run.worktree} and commit.`,
      );
  }
}

/** A plan that began before the user's branch was rewritten can bring such commits to a branch that is pushed already. */
async function requireNothingDropped({ run }: RunReader): Promise<void> {
  if (!(await hasDroppedCommits(run))) return;
  const remediation = 'Close its pull request, resume, and merge the run here, which leaves them out.';
  throw new RalphError(
    'blocked',
    `${run.branch} was not pushed: it holds commits that you have dropped from ${run.origin.branch}. ${remediation}`,
  );
}

/**
 * Someone has rebased or reset the remote branch. Merging would bring back what they removed, so the run adopts their
 * history.
 */
async function resetToRemote(ctx: RunWriter, remote: string, theirs: string): Promise<void> {
  const { id, worktree, branch, head } = ctx.run;
  const ref = await saveCommitRef(worktree, id, 'replaced', head);
  recordNotice(
    ctx,
    `Someone rewrote ${branch} on ${remote}. The run continues from theirs; its own is kept as ${ref}.`,
    true,
  );
  await advanceRunBranch(ctx, theirs, { replaced: true });
}

/** Leaves the run's head at or above the remote's tip, and resolves to that tip. */
async function mergeFromRemote(ctx: RunContext, remote: string): Promise<string | null> {
  const { worktree, branch, head, pushed, pendingMerge } = ctx.run;
  const theirs = await fetchBranch(ctx, remote, branch);
  if (!theirs) return null;
  const rewritten = pushed !== null && theirs !== head && !(await isAncestor(worktree, pushed, theirs));
  if (rewritten || !(await isAncestor(worktree, theirs, head))) {
    if (!pendingMerge) await requireNoEdits(ctx);
    if (rewritten) await resetToRemote(ctx, remote, theirs);
    else if (await isAncestor(worktree, head, theirs)) await advanceRunBranch(ctx, theirs);
    else if (pushed) await mergeFromCommit(ctx, `${remote}/${branch}`, theirs);
    else
      throw new RalphError(
        'push',
        `${remote} has another branch called ${branch}. Delete or rename it there, then try again.`,
      );
    if (!rewritten) recordNotice(ctx, `Merged what someone else pushed to ${branch}, up to ${theirs.slice(0, 7)}.`);
  }
  if (theirs !== ctx.run.pushed) ctx.record({ type: 'pushed', commit: theirs });
  return theirs;
}

/** Resolves once the remote's branch is at the run's head. */
export async function syncBranch(ctx: RunContext, remote: string): Promise<void> {
  for (;;) {
    const theirs = await mergeFromRemote(ctx, remote);
    // The merged commits may have broken a task.
    if (ctx.run.kind !== 'prp') await recheckTasks(ctx);
    if (theirs === ctx.run.head) return;
    ctx.throwIfInterrupted();
    await requireNothingDropped(ctx);
    await requirePassingValidation(ctx);
    if (await pushHead(ctx, remote)) return;
  }
}
