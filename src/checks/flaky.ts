// Combines two runs of one command on one tree.
import { isProgram } from '../shell/hidden-failures';
import { listNodesDeep } from '../shell/programs';
import type { CheckResult } from './types';

/** False if `command` only inspects files, as `grep` and `test -f` do. */
export const mayBeFlaky = (command: string): boolean => listNodesDeep(command)?.some(isProgram) ?? true;

/**
 * Returns the result of a command that failed as `first` and then ran again as `second`. A test counts as failing only
 * if it failed both times. `flaky` lists the others, or `command` if there are no per-test results.
 */
export function combineRuns<Result extends CheckResult>(command: string, first: Result, second: Result): Result {
  const isOutage = first.environment && (first.environment !== 'network' || !first.failures?.length);
  if (isOutage && (second.outcome === 'passed' || !second.environment)) return second;
  if (second.outcome === 'passed')
    return {
      ...second,
      flaky: [...new Set([...(first.flaky ?? []), ...(first.failures?.length ? first.failures : [command])])],
    };
  if (!first.failures?.length || !second.failures?.length) return second.outcome === 'failed' ? second : first;
  const [firstFailures, secondFailures] = [new Set(first.failures), new Set(second.failures)];
  const repeatedFailures = firstFailures.intersection(secondFailures);
  const flaky = [...new Set([...(first.flaky ?? []), ...firstFailures.symmetricDifference(secondFailures)])];
  if (!flaky.length) return second;
  return { ...second, failures: [...(repeatedFailures.size ? repeatedFailures : secondFailures)], flaky };
}

/** Whether no failing test of `result` has failed twice, so that the command may pass in another run. */
export const hasOnlyFlakyFailures = ({ outcome, failures, flaky }: CheckResult): boolean =>
  outcome === 'failed' && Boolean(flaky && failures && new Set(failures).isSubsetOf(new Set(flaky)));
