import { mergeCommits } from '../../delivery/history/changes';
import { restoreUndoneWork } from '../../delivery/merge/candidate';
import { createBranchCommit, listTree } from '../../git/objects';
import { isAncestor, resolveBranchTip } from '../../git/repository';
import { PLAN_DIRECTORIES } from '../../plans/formats/registry';
import type { Plan } from '../../plans/model/types';
import {
  listRunWithDescendants,
  recordNotice,
  type RunContext,
  type RunReader,
  type RunWriter,
} from '../../run-context/context';
import { advanceGroupWorktree } from '../../run-context/group';
import { Halt } from '../../run-context/halt';
import type { Run } from '../../runs/model/model';
import { formatRunLabel, getRunNoun } from '../../runs/model/queries';
import { findRootRun } from '../../runs/model/tree';
import { formatList } from '../../util/format';
import { advanceBranch, requireNotCheckedOut } from '../../worktrees/branches';
import { toRepositoryPath } from '../../worktrees/workspace';

/** Uses the past tense, since a later phase may still merge the commits. */
function formatSkippedMergeNotice({ run }: RunReader, phase: Run, conflicts: string[]): string {
  return `${run.origin.branch} had new commits that conflicted in ${formatList(conflicts)}, so ${formatRunLabel(phase)} continued without them. Merge will include them.`;
}

/**
 * Merges a commit of the user's branch into a group's. The caller holds the group's merge lock. Resolves to the
 * conflicts, if any.
 */
async function mergeOriginCommit(ctx: RunWriter, ours: string, theirs: string): Promise<string[]> {
  const { worktree, branch, origin } = ctx.run;
  if (await isAncestor(worktree, theirs, ours)) return [];
  const incoming = await restoreUndoneWork(findRootRun(ctx.run, ctx.services.getRun), theirs, ours);
  if (incoming.conflicts.length) return incoming.conflicts;
  const { tree, conflicts } = await mergeCommits(worktree, origin.subfolder, ours, incoming.commit);
  if (conflicts.length) return conflicts;
  const commit = await createBranchCommit(worktree, tree, [ours, theirs], `Merge ${origin.branch} into ${branch}`);
  await requireNotCheckedOut(worktree, branch);
  if (await advanceBranch(worktree, branch, ours, commit)) {
    ctx.record({ type: 'phase-advanced', commit, upstream: theirs });
    await advanceGroupWorktree(ctx, commit);
  }
  return [];
}

/** Merges the user's branch into the phase's, where it has since gained a plan, or a dependency, that an open plan needs. */
export async function mergeOriginIfNeeded(ctx: RunContext, plans: Plan[]): Promise<void> {
  const { worktree, branch, origin, base } = ctx.run;
  const theirs = await resolveBranchTip(worktree, origin.branch);
  if (theirs === base) return;
  await ctx.services.runExclusive(`branch ${branch}`, async () => {
    const ours = await resolveBranchTip(worktree, branch);
    const members = listRunWithDescendants(ctx);
    const findMember = (plan: Plan): (typeof members)[number] | undefined =>
      members.find((run) => run.plan?.path === plan.path);
    const openPlans = plans.filter((plan) => findMember(plan)?.integrated === false);
    const externalDependencies = plans.filter(
      (plan) =>
        plan.done && !findMember(plan) && openPlans.some(({ dependencies }) => dependencies.includes(plan.path)),
    );
    const committedFiles = await listTree(
      worktree,
      ours,
      PLAN_DIRECTORIES.map((directory) => toRepositoryPath(origin, directory)),
    );
    const requiredFiles = [
      ...openPlans.map(({ path }) => path),
      ...externalDependencies.map(({ path, summaryPath }) => summaryPath ?? path),
    ];
    if (requiredFiles.every((file) => committedFiles.includes(toRepositoryPath(origin, file)))) return;

    const conflicts = await mergeOriginCommit(ctx, ours, theirs);
    if (!conflicts.length) return;
    if (!externalDependencies.length) return recordNotice(ctx, formatSkippedMergeNotice(ctx, ctx.run, conflicts), true);
    throw new Halt(
      'stuck',
      `${origin.branch} has new commits, and conflicts with the ${getRunNoun(ctx.run)} in ${formatList(conflicts)}. Its open plans need that work: merge ${origin.branch} into ${branch} in ${worktree}, then resume.`,
      'conflict',
    );
  });
}

/** Each phase starts on the newest code: what the milestone has integrated, and what the user has committed since. */
export async function mergeOriginBeforePhase(ctx: RunContext, phase: Run): Promise<void> {
  const { worktree, branch, origin } = ctx.run;
  await ctx.services.runExclusive(`branch ${branch}`, async () => {
    const [ours, theirs] = await Promise.all([
      resolveBranchTip(worktree, branch),
      resolveBranchTip(worktree, origin.branch),
    ]);
    const conflicts = await mergeOriginCommit(ctx, ours, theirs);
    if (conflicts.length) recordNotice(ctx, formatSkippedMergeNotice(ctx, phase, conflicts), true);
  });
}
