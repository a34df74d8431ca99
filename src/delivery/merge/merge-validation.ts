// Validates a merge that has been built, before the target moves.
import { classifyCheckResult, describeFailure } from '../../checks/verdict';
import { resolveTree } from '../../git/objects';
import { relocateCommand } from '../../plans/parsing/author-root';
import { listRunTree, listRunWithDescendants, type RunWriter } from '../../run-context/context';
import type { Check, PendingMerge } from '../../runs/model/events';
import { getProjectDirectory } from '../../runs/model/paths';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { CheckRunner, type RunOptions } from '../../verification/check-runner';
import { listValidationCommands } from '../../verification/checks';
import { resolveLocalDependencies } from '../../verification/local-dependencies';
import { describeLostTests } from '../../verification/lost-tests';
import { ensureSetUp } from '../../verification/setup-commands';
import { isNewFailure, requireTools, runValidation } from '../../verification/validation';

type MergeValidation = Pick<PendingMerge, 'fault' | 'checks' | 'baseline'>;

/** Detection reads the files of `commit`, which are checked out and set up in a check worktree. */
async function detectCommandsAt(ctx: RunWriter, commit: string): Promise<string[]> {
  return new CheckRunner(ctx).inspect(await resolveTree(ctx.run.worktree, commit), (projectDirectory) =>
    listValidationCommands(ctx.run, projectDirectory),
  );
}

/** Returns the target's own validation results: a failure that it already had is not caused by the merge. */
async function validateTarget(ctx: RunWriter, { onto }: PendingMerge): Promise<Check[]> {
  const { run } = ctx;
  const commands = run.spec.validation ? listValidationCommands(run) : await detectCommandsAt(ctx, onto);
  return runValidation(ctx, commands, { commit: onto, reusesFailures: true, isDelivery: !run.parent });
}

/** With no validation, only the tasks' own commands can show that a repair has kept their work. */
async function runVerifyCommandsOnSource(ctx: RunWriter, pendingMerge: PendingMerge): Promise<Check[]> {
  const commands = listRunWithDescendants(ctx).flatMap(({ spec }) =>
    spec.tasks.flatMap((task) =>
      task.verify
        .filter(({ evidence }) => evidence)
        .map(({ command }) => relocateCommand(command, spec.authorRoots, getProjectDirectory(ctx.run))),
    ),
  );
  const results = await runValidation(ctx, [...new Set(commands)], {
    commit: pendingMerge.source,
    reusesFailures: true,
  });
  return results.filter(({ outcome }) => outcome === 'passed').map((check) => ({ ...check, role: 'verify' }));
}

/** A merge into the user's branch gets a set-up of its own. */
async function runMergedCommands(
  ctx: RunWriter,
  { commit, onto }: Pick<PendingMerge, 'commit' | 'onto'>,
  commands: string[],
  options: RunOptions,
): Promise<Check[]> {
  const { run } = ctx;
  const [tree, baseTree] = await Promise.all([resolveTree(run.worktree, commit), resolveTree(run.worktree, onto)]);
  const baselines = listRunTree(ctx).flatMap(({ baseline }) => baseline);
  const isKnownFailure = (result: Check): boolean =>
    result.outcome !== 'passed' &&
    baselines.some((base) => base.command === result.command && !isNewFailure(result, base));
  const shouldConfirm = (result: Check): boolean => !isKnownFailure(result);
  return new CheckRunner(ctx).run(tree, commands, { ...options, baseTree, isDelivery: !run.parent, shouldConfirm });
}

/** Runs every component's commands. */
async function runCandidateCommands(ctx: RunWriter, pendingMerge: PendingMerge, options: RunOptions): Promise<Check[]> {
  const commands = listValidationCommands(ctx.run);
  // Merge hooks and repairs run in the run's worktree.
  await ensureSetUp(ctx);
  const results = await runMergedCommands(ctx, pendingMerge, commands, options);
  return requireTools(await resolveLocalDependencies(ctx, results));
}

/** Whether `check` passes whatever the result on the target is, and without the files of any run's worktree. */
export const isUnconditionalPass = (check: Check): boolean =>
  check.outcome === 'passed' && check.tests !== 0 && !check.inconclusive && !check.localFiles;

/**
 * Runs the run's validation on `tip`, which contains its merge and possibly later ones. Resolves to the results if all
 * pass unconditionally and no test is lost, and otherwise to null.
 */
export async function validateBatchTip(
  ctx: RunWriter,
  { onto, source }: PendingMerge,
  tip: string,
  options: RunOptions,
): Promise<Check[] | null> {
  const { run } = ctx;
  try {
    // Without a configured command to run, `detectCommandsAt` also shows that set-up succeeds on the merged files.
    const isKnown =
      run.spec.validation?.length ||
      (await resolveTree(run.worktree, tip)) === (await resolveTree(run.worktree, source));
    const commands = isKnown ? listValidationCommands(run) : await detectCommandsAt(ctx, tip);
    const checks = await runMergedCommands(ctx, { commit: tip, onto }, commands, options);
    for (const check of checks)
      if (!isUnconditionalPass(check) || (await describeLostTests(ctx, { onto, source }, check))) return null;
    return checks;
  } catch (error) {
    if (getErrorCode(error) !== 'setup') throw error;
    return null;
  }
}

/** Validates the candidate, which must be checked out. */
export async function validateCandidate(
  ctx: RunWriter,
  pendingMerge: PendingMerge,
  mayStayRed: string[],
  options: Pick<RunOptions, 'reusesFailures'> = {},
): Promise<MergeValidation> {
  if (pendingMerge.conflicts.length) {
    const onTarget = await validateTarget(ctx, pendingMerge);
    const baseline = onTarget.length ? onTarget : await runVerifyCommandsOnSource(ctx, pendingMerge);
    return { fault: `Conflicts in ${formatList(pendingMerge.conflicts, 10)}.`, checks: [], baseline };
  }
  let results: Check[];
  try {
    results = await runCandidateCommands(ctx, pendingMerge, options);
  } catch (error) {
    if (getErrorCode(error) !== 'setup') throw error;
    return { fault: getErrorMessage(error), checks: [], baseline: [] };
  }
  const needsBaseline = results.some(({ outcome, tests }) => outcome !== 'passed' || tests === 0);
  const baseline = needsBaseline ? await validateTarget(ctx, pendingMerge) : [];
  const classified = results.map((check) => {
    const base = baseline.find(({ command }) => command === check.command) ?? null;
    const evidence = { ...check, base, canFail: true, isExpectedFailure: false };
    // Tests that the run removed were judged when it removed them.
    const testsMayVanish = ctx.run.checked.findLast(({ command }) => command === check.command)?.tests === 0;
    const weight = classifyCheckResult(evidence, { baseHadTests: false, testsMayVanish });
    const tolerated = weight === 'fail' && mayStayRed.includes(check.command);
    return {
      check: { ...check, weight: tolerated ? ('red-on-purpose' as const) : weight },
      description: describeFailure(evidence),
    };
  });
  for (const entry of classified.filter(({ check }) => check.weight === 'pass' || check.weight === 'red-at-base')) {
    const description = await describeLostTests(ctx, pendingMerge, entry.check);
    if (description) Object.assign(entry, { check: { ...entry.check, weight: 'fail' }, description });
  }
  const failures = classified.filter(({ check }) => check.weight === 'fail').map(({ description }) => description);
  return {
    fault: failures.length ? `Merged, ${failures.join('; ')}.` : null,
    checks: classified.map(({ check }) => check),
    baseline,
  };
}

/**
 * Validates a revert, which must be checked out. Resolves to the commands that it breaks: those that fail on it, but
 * not on the target, and that passed at `preMergeCommit`, before the reverted work existed.
 */
export async function listCommandsBrokenByRevert(
  ctx: RunWriter,
  revert: PendingMerge,
  preMergeCommit: string,
): Promise<string[]> {
  // A revert removes the tests that the reverted work added, so only those of `preMergeCommit` must remain.
  const { checks, fault } = await validateCandidate(ctx, { ...revert, source: preMergeCommit }, []);
  if (fault && !checks.length) throw new RalphError('setup', fault);
  const failing = checks.filter(({ weight }) => weight === 'fail').map(({ command }) => command);
  const results = await runValidation(ctx, failing, { commit: preMergeCommit, reusesFailures: true });
  const isBroken = (before: Check): boolean =>
    before.tests !== 0 && checks.some((after) => after.command === before.command && isNewFailure(after, before));
  return results.filter(isBroken).map(({ command }) => command);
}
