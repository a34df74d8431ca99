// A merge can stop tests from running with no change in the exit code, as when one side's filter meets the other's file.
import { resolveTree } from '../git/objects';
import type { RunWriter } from '../run-context/context';
import type { Check, PendingMerge } from '../runs/model/events';
import { formatList, toSingleLine } from '../util/format';
import { CheckRunner } from './check-runner';
import { streamCheckTests } from './checks';
import { listMissingTests } from './replaced-tests';

/** Lists the ids of the tests that pass at `commit`, and that `merged` did not run. */
async function listMissingIds(ctx: RunWriter, commit: string, merged: Check): Promise<Set<string>> {
  const tree = await resolveTree(ctx.run.worktree, commit);
  const options = { reusesFailures: true, shouldConfirm: () => false };
  // No test passes on a side whose set-up only the merge fixes.
  const [side] = await new CheckRunner(ctx).runIfSetUp(tree, [merged.command], options);
  const sideTests = (side && streamCheckTests(ctx, side)) ?? [];
  return new Set(listMissingTests(sideTests, streamCheckTests(ctx, merged) ?? []).map(({ id }) => id));
}

/**
 * Describes the tests that pass on both sides of a merge, and that `result`, from the merged tree, did not run.
 * Resolves to null if there are none.
 */
export async function describeLostTests(
  ctx: RunWriter,
  { onto, source }: Pick<PendingMerge, 'onto' | 'source'>,
  result: Check,
): Promise<string | null> {
  if (!result.hasTestResults) return null;
  // The source's result is usually cached, so the target runs only if a test is missing.
  const missingIds = await listMissingIds(ctx, source, result);
  const lostIds = missingIds.size ? [...missingIds.intersection(await listMissingIds(ctx, onto, result))] : [];
  if (!lostIds.length) return null;
  return `\`${toSingleLine(result.command, 120)}\` no longer runs tests that pass on both sides: ${formatList(lostIds)}`;
}
