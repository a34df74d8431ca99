// Finds results that a root run already has for the same command on the same inputs.
import { removeRejectedOption } from '../checks/rejected-option';
import { listRunTree, type RunReader } from '../run-context/context';
import type { Check } from '../runs/model/events';
import { getCommandIdentity, isReadOnlyStep, splitCheckSteps } from '../shell/check-steps';
import { type CheckInputs, getCacheKey, readsPlanningFiles } from './check-inputs';
import { getCheckSession } from './check-session';
import { hasMissingTestResults } from './checks';
import { hasOutdatedDenial } from './denied-checks';
import { combineStepResults } from './step-results';

export interface CacheOptions {
  /** By default only a pass is reused, since the user or an agent can fix a failure outside the tree. */
  reusesFailures?: boolean;
  /** Requires results on exactly this tree, planning files included, after a set-up on this tree. */
  isDelivery?: boolean;
  /** A failure is rerun without a new checkout and build, for a caller to which a wrong pass is harmless. */
  rerunsInPlace?: boolean;
}

/** Whether the steps after `step` see the same tracked files with it as without it. */
export const keepsTrackedFiles = (step: Check): boolean => step.isPureBuild === true || isReadOnlyStep(step.command);

/** Returns the steps of `command` that may be run and cached separately, or null if it runs whole. */
export function findCacheableSteps({ run }: RunReader, command: string): string[] | null {
  return run.spec.validation?.includes(command) || readsPlanningFiles(command) ? null : splitCheckSteps(command);
}

function findWholeResult(
  ctx: RunReader,
  inputs: CheckInputs,
  command: string,
  options: CacheOptions,
): Check | undefined {
  const [key, identity] = [getCacheKey(inputs, command), getCommandIdentity(command)];
  const isMatch = (check: Check): boolean =>
    check.inputs === key &&
    getCommandIdentity(check.command) === identity &&
    !hasOutdatedDenial(ctx.config, check) &&
    // Such a pass may depend on a file that the failed run left.
    (options.rerunsInPlace || !(check.repeatedInPlace && check.outcome === 'passed')) &&
    (!options.isDelivery || (check.tree.startsWith(inputs.tree) && !check.reusedSetUp && !check.hasPendingTests));
  const cached =
    getCheckSession(ctx).results.findLast(isMatch) ??
    listRunTree(ctx)
      .flatMap(({ checked }) => checked)
      .findLast(isMatch);
  // A journal from another machine has the result without its tests.
  if (cached && hasMissingTestResults(ctx, cached)) return undefined;
  const isPassed = cached?.outcome === 'passed';
  if (!cached || cached.outcome === 'missing-tool' || !(options.reusesFailures || (isPassed && !cached.environment)))
    return undefined;
  return { ...cached, command, role: 'validation', weight: isPassed ? 'pass' : 'fail', localFiles: undefined };
}

/** A command whose steps have all passed, in any other commands, has passed too. */
export function findCachedResult(
  ctx: RunReader,
  inputs: CheckInputs,
  command: string,
  options: CacheOptions,
): Check | undefined {
  const whole = findWholeResult(ctx, inputs, command, options);
  const steps = whole || options.isDelivery ? null : findCacheableSteps(ctx, command);
  const results = steps?.flatMap((step) => findWholeResult(ctx, inputs, step, {}) ?? []) ?? [];
  if (results.length !== steps?.length || !results.every(keepsTrackedFiles)) return whole;
  const combined = combineStepResults(ctx, command, results, results.length);
  getCheckSession(ctx).results.push(combined);
  return combined;
}

/** Finds a failure of this session, of any command, in which a tool rejected an option that `command` gives it too. */
export function findOptionRejection(ctx: RunReader, command: string): Check | undefined {
  return getCheckSession(ctx).results.find(({ outcome, command: failedCommand, output }) => {
    const why = outcome === 'failed' && removeRejectedOption(failedCommand, output)?.why;
    return why && why === removeRejectedOption(command, output)?.why;
  });
}

/** Returns how long `command` took when it last ran, on any tree, or 0 if that is unknown. */
export function getLastDurationMs(ctx: RunReader, command: string): number {
  const identity = getCommandIdentity(command);
  return (
    getCheckSession(ctx).results.findLast((check) => getCommandIdentity(check.command) === identity)?.durationMs ?? 0
  );
}
