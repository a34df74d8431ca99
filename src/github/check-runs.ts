// Reduces all the check runs of a commit to those that decide its status.
import type { CheckRun, CiCheck } from './schemas';

/**
 * GitHub lists the latest run of each suite, so a workflow that ran twice has two. `workflowsBySuite` identifies each
 * suite's workflow and event.
 */
export function selectCurrentChecks(checkRuns: CheckRun[], workflowsBySuite: Map<number | null, string>): CiCheck[] {
  const getKey = ({ check, app, suite }: CheckRun): string =>
    JSON.stringify([check.name, check.job === null ? app : (workflowsBySuite.get(suite) ?? suite)]);
  const current = [...new Map(checkRuns.toSorted((a, b) => a.id - b.id).map((run) => [getKey(run), run])).values()];
  const failedSuites = new Set(current.filter(({ check }) => check.state === 'failed').map(({ suite }) => suite));
  // A job that exceeds `timeout-minutes` is cancelled, and so are the siblings of a failed matrix job.
  return current.map(({ check, suite, isCancelled }) =>
    isCancelled && !failedSuites.has(suite) ? { ...check, state: 'failed' } : check,
  );
}
