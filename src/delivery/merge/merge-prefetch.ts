// Validates a plan's predicted merge while its last task is still being checked. This only fills the result cache: the
// merge queue builds the real merge, and finds the results if its files are the predicted ones.
import { createInternalCommit, TOOL_IDENTITY } from '../../git/objects';
import { isPipelined } from '../../jobs/speculation';
import { hasIdleCore } from '../../process/idle-core';
import type { RunReader, RunRepository, RunWriter } from '../../run-context/context';
import { isActive } from '../../runs/model/queries';
import { hasExternalEffects } from '../../shell/external-effects';
import { resolveCheckInputs } from '../../verification/check-inputs';
import { CheckRunner } from '../../verification/check-runner';
import { listValidationCommands, readPackageScripts } from '../../verification/checks';
import { isWorthSeparateWorktree } from '../../verification/parallel-checks';
import { mergeCommits } from '../history/changes';

/** A plan that is expected to join the merge queue with the files of `tree`, on top of the commit `head`. */
interface ExpectedMerge {
  ctx: RunWriter;
  iteration: number;
  head: string;
  tree: string;
}

interface GroupPrefetch {
  /** In the order in which they are expected to be merged. */
  merges: ExpectedMerge[];
  validations: Promise<unknown>[];
  signal: AbortSignal;
}

/** By the id of an executing group. */
const prefetches = new WeakMap<RunRepository, Map<string, GroupPrefetch>>();

/** Enables prefetching for the members of the group `ctx` while `task` runs. No prefetch outlives it. */
export async function runWithMergePrefetch<T>({ run, services }: RunReader, task: () => Promise<T>): Promise<T> {
  const abortController = new AbortController();
  const prefetch: GroupPrefetch = { merges: [], validations: [], signal: abortController.signal };
  const groups = prefetches.get(services) ?? new Map<string, GroupPrefetch>();
  prefetches.set(services, groups.set(run.id, prefetch));
  try {
    return await task();
  } finally {
    groups.delete(run.id);
    abortController.abort();
    await Promise.all(prefetch.validations);
  }
}

/** A later iteration may change the plan's files. */
const isStillExpected = ({ ctx: { run }, iteration }: ExpectedMerge): boolean =>
  run.iteration === iteration && !run.integrated && isActive(run);

/** Resolves to the tree of `onto` after `merges`, or to null if the last one conflicts. Other conflicts are skipped. */
async function predictTree({ run }: RunReader, onto: string, merges: ExpectedMerge[]): Promise<string | null> {
  const { checkout, subfolder } = run.origin;
  const createCommit = (tree: string, parents: string[]): Promise<string> =>
    createInternalCommit(checkout, tree, parents, 'A predicted merge', TOOL_IDENTITY);
  let tip = onto;
  for (const merge of merges) {
    const source = await createCommit(merge.tree, [merge.head]);
    const { tree, conflicts } = await mergeCommits(checkout, subfolder, tip, source);
    if (merge === merges.at(-1)) return conflicts.length ? null : tree;
    if (!conflicts.length) tip = await createCommit(tree, [tip, source]);
  }
  return null;
}

async function validatePrediction(merge: ExpectedMerge, groupId: string, prefetch: GroupPrefetch): Promise<void> {
  const { ctx } = merge;
  const signal = AbortSignal.any([ctx.signal, prefetch.signal]);
  // On a busy machine, one validation for a whole batch is quicker.
  while (!(await hasIdleCore(signal))) if (!isStillExpected(merge)) return;
  if (!isStillExpected(merge)) return;
  const commands = listValidationCommands(ctx.run);
  const scripts = readPackageScripts(ctx);
  if (!isWorthSeparateWorktree(ctx, commands) || commands.some((command) => hasExternalEffects(command, scripts)))
    return;
  const merges = prefetch.merges.slice(0, prefetch.merges.indexOf(merge) + 1).filter(isStillExpected);
  const tree = await predictTree(ctx, ctx.services.getRun(groupId).head, merges);
  if (!tree) return;
  const [merged, own] = [
    await resolveCheckInputs(ctx, tree, commands),
    await resolveCheckInputs(ctx, merge.tree, commands),
  ];
  // The task's own checks cover the same files. Planning files are copied from a worktree that may change meanwhile.
  if (merged.contentKey === own.contentKey || merged.planningFiles.size) return;
  await new CheckRunner(ctx).run(tree, commands, { signal, shouldConfirm: () => false });
}

/** Call when the checks of a plan's last task start on `tree`. */
export function startMergePrefetch(ctx: RunWriter, tree: string): void {
  const { parent, iteration, head } = ctx.run;
  const prefetch = parent && prefetches.get(ctx.services)?.get(parent);
  if (!prefetch || !isPipelined(ctx)) return;
  const merge = { ctx, iteration, head, tree };
  prefetch.merges.push(merge);
  // The merge queue runs whatever is missing, and reports an error that repeats.
  prefetch.validations.push(validatePrediction(merge, parent, prefetch).catch(() => undefined));
}
