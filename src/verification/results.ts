// Runs a job's checks, substituting any correction for a failing command.
import { type Claim, classifyCheckResult } from '../checks/verdict';
import type { RunWriter } from '../run-context/context';
import type { Check, Judgement } from '../runs/model/events';
import { CheckRunner, type RunOptions } from './check-runner';
import { applyCorrection, canRunCorrection, findApplicableCorrection, isCorrectable } from './corrections';
import { type CheckedWork, compareWithWorktree } from './ignored-files';
import type { RequiredCheck } from './required-checks';
import { getLastDurationMs } from './result-cache';
import { requireTools } from './validation';

export interface CheckResults {
  results: [Check, RequiredCheck][];
  correction?: Judgement['correction'];
  /** The failure that the correction excuses. */
  excused?: Check;
}

/** Lets another agent use the run's worktree while checks run in the pool. Each function may be called repeatedly. */
export interface CheckListener {
  /** Checks are about to run, and the job's own verify commands have passed or are too slow to wait for. */
  onLikelyPass: () => Promise<void>;
  /** Resolves once no agent of the run is working, so that the failure can be rerun alone or in the run's worktree. */
  onFailure: () => Promise<void>;
}

/** `baseTree` is the tree of the commit that the work is based on. */
type Work = CheckedWork & { baseTree: string; listener?: CheckListener };

/** Waiting for quicker verify commands costs little, and spares a speculative agent if one fails. */
const SLOW_VERIFY_MS = 2500;

/** Validation commands keep their configured order, and a verify command may need what they write. */
async function runInPool(
  ctx: RunWriter,
  requiredChecks: RequiredCheck[],
  { tree, listener }: Work,
  options: RunOptions & Required<Pick<RunOptions, 'scope' | 'shouldConfirm'>>,
): Promise<Check[]> {
  const runner = new CheckRunner(ctx);
  const validation = (ctx.run.spec.validation ?? []).filter((command) => options.scope.includes(command));
  const commands = [...new Set([...validation, ...options.scope])];
  if (!listener) return runner.run(tree, commands, options);

  // The verify commands that the listener waits for go first. One that fails there gets its usual position too.
  const verify = requiredChecks
    .filter(({ role, command }) => role === 'verify' && getLastDurationMs(ctx, command) < SLOW_VERIFY_MS)
    .map(({ command }) => command);
  const prefixLength = validation.findLastIndex((command) => verify.includes(command)) + 1;
  const leading = [...new Set([...validation.slice(0, prefixLength), ...verify])];
  const isEarlyFailure = ({ command, outcome }: Check): boolean =>
    outcome !== 'passed' && prefixLength < validation.length && !validation.includes(command);
  const results = await runner.run(tree, [...new Set([...leading, ...commands])], {
    ...options,
    shouldStop: (result) => verify.includes(result.command) && isEarlyFailure(result),
    beforeCommand: (earlier) =>
      earlier.length >= leading.length && earlier.every(({ outcome }) => outcome === 'passed')
        ? listener.onLikelyPass()
        : undefined,
    beforeRerun: listener.onFailure,
  });
  if (results.length === commands.length) return results;
  const confirmedCommand = results.at(-1)?.command;
  const shouldConfirm = (result: Check): boolean =>
    result.command !== confirmedCommand && options.shouldConfirm(result);
  return runner.run(tree, commands, { ...options, shouldConfirm });
}

/** Resolves to one result for each of `requiredChecks`. With `expectsFailures`, a failure is not investigated. */
export async function runRequiredChecks(
  ctx: RunWriter,
  requiredChecks: RequiredCheck[],
  work: Work,
  expectsFailures = false,
): Promise<CheckResults['results']> {
  const findEntry = ({ command }: Check): RequiredCheck => requiredChecks.find((entry) => entry.command === command)!;
  const isFailure = (result: Check): boolean =>
    result.outcome === 'missing-tool' ||
    (!expectsFailures &&
      result.outcome !== 'passed' &&
      classifyCheckResult({ ...result, ...findEntry(result) }, { baseHadTests: true, testsMayVanish: false }) ===
        'fail');
  const pooled = await runInPool(ctx, requiredChecks, work, {
    scope: requiredChecks.map(({ command }) => command),
    baseTree: work.baseTree,
    shouldConfirm: (result) => result.outcome === 'passed' || isFailure(result),
    recordsOutputs: 'if-passed',
  });
  if (pooled.some(isFailure)) await work.listener?.onFailure();
  const results = await compareWithWorktree(ctx, work, pooled, isFailure);
  return requiredChecks.map((entry) => [
    { ...results.find(({ command }) => command === entry.command)!, role: entry.role },
    entry,
  ]);
}

async function runWithCorrection(
  ctx: RunWriter,
  requiredChecks: RequiredCheck[],
  claim: Claim,
  work: Work,
): Promise<CheckResults> {
  const expectsFailures = claim.expectedRed !== null;
  const results = await runRequiredChecks(ctx, requiredChecks, work, expectsFailures);
  const failures = results.flatMap(([result, entry]) =>
    result.outcome !== 'passed' && isCorrectable(entry) ? result : [],
  );
  const correction = findApplicableCorrection(ctx, failures, claim.correction);
  const original = results.find(([{ command }]) => command === correction?.original);
  if (!correction || !original) return { results };
  const otherResults = results.filter((entry) => entry !== original);
  const excused: Check = { ...original[0], weight: 'no-evidence' };
  if (!canRunCorrection(correction)) return { results: otherResults, correction, excused };
  const corrected = await runRequiredChecks(ctx, applyCorrection([original[1]], correction), work, expectsFailures);
  const isExpected = ({ outcome, tests }: Check): boolean =>
    outcome === 'passed' ? tests !== 0 : outcome === 'failed' && expectsFailures;
  return corrected.every(([result]) => isExpected(result))
    ? { results: [...corrected, ...otherResults], correction, excused }
    : { results: [...results, ...corrected] };
}

/** Throws a `Halt` if a command's program is missing, and no correction replaces that command. */
export async function runChecks(
  ctx: RunWriter,
  requiredChecks: RequiredCheck[],
  claim: Claim,
  work: Work,
): Promise<CheckResults> {
  const checkResults = await runWithCorrection(ctx, requiredChecks, claim, work);
  requireTools(checkResults.results.map(([result]) => result));
  return checkResults;
}
