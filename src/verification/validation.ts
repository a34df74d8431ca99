// Runs validation commands on committed work.
import { classifyCheckResult } from '../checks/verdict';
import { resolveTree } from '../git/objects';
import type { RunWriter } from '../run-context/context';
import { Halt } from '../run-context/halt';
import type { Check } from '../runs/model/events';
import { CheckRunner, type RunOptions } from './check-runner';
import { runWorktreeCheck } from './checks';

/** Returns `results`. Throws a `Halt` if a program that one of them needs is missing. */
export function requireTools(results: Check[]): Check[] {
  const missing = results.find(({ outcome }) => outcome === 'missing-tool');
  if (!missing) return results;
  const cause = missing.detail.replace(/\.?$/, '.');
  throw new Halt(
    'stuck',
    `\`${missing.command}\` cannot run: ${cause} No attempt was spent; resume when it can.`,
    'missing-tool',
  );
}

/** Runs `commands` on `commit`, by default the one that the run's worktree is at. */
export async function runValidation(
  ctx: RunWriter,
  commands: string[],
  { commit = 'HEAD', ...options }: RunOptions & { commit?: string } = {},
): Promise<Check[]> {
  if (!commands.length) return [];
  return requireTools(await new CheckRunner(ctx).run(await resolveTree(ctx.run.worktree, commit), commands, options));
}

/** Whether `check` saw files that only its own run's worktree has. */
export const hasSeenLocalFiles = (check: Pick<Check, 'tree'> | null): boolean => check?.tree.includes('+') === true;

/** Removes failure ids that an earlier release parsed from the output: they do not match those of per-test results. */
export const dropLegacyFailures = (check: Check): Check =>
  check.failures && !check.hasTestResults ? { ...check, failures: null } : check;

/** Whether `result` is a failure that `previous`, an earlier result of the same command, did not have. */
export function isNewFailure(result: Check, previous: Check | null): boolean {
  const evidence = { ...result, base: previous, canFail: true, isExpectedFailure: false };
  return classifyCheckResult(evidence, { baseHadTests: false, testsMayVanish: false }) === 'fail';
}

/** Runs commands again on `commit`, at which the run's worktree must be, each where its `previous` result was obtained. */
export async function rerunChecks(
  ctx: RunWriter,
  commit: string,
  entries: { command: string; previous: Check | null }[],
): Promise<Check[]> {
  const listCommands = (isLocal: boolean): string[] => [
    ...new Set(entries.flatMap(({ command, previous }) => (hasSeenLocalFiles(previous) === isLocal ? command : []))),
  ];
  const shouldConfirm = (failure: Check): boolean =>
    isNewFailure(failure, entries.find(({ command }) => command === failure.command)?.previous ?? null);
  const results = await runValidation(ctx, listCommands(false), { commit, shouldConfirm });
  for (const command of listCommands(true))
    results.push(await runWorktreeCheck(ctx, command, await resolveTree(ctx.run.worktree, commit)));
  return requireTools(results);
}
