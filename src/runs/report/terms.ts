// The terms that the editor, the CLI and pull requests show for states. JSON output keeps the states' own names.

/** `proven` is a `verified` task whose proof is a test. */
export const TASK_TERMS = {
  pending: 'not started',
  running: 'running',
  proven: 'verified by tests',
  verified: 'checks passed',
  unverified: 'not verified',
  deferred: 'needs review',
  approved: 'approved by you',
  held: 'flagged',
  failed: 'failed',
} as const;

type TaskStatus = keyof typeof TASK_TERMS;

/** Returns the term that follows a count of tasks, as in `2 need review`. */
export function getCountedTerm(status: TaskStatus, count: number): string {
  if (status === 'verified') return 'with checks passed';
  return status === 'deferred' && count !== 1 ? 'need review' : TASK_TERMS[status];
}

/** A run's iteration limit is shown from this fraction of it. */
const NEAR_LIMIT_RATIO = 0.8;

export function isNearIterationLimit(iteration: number, maxIterations: number): boolean {
  return maxIterations > 0 && iteration >= maxIterations * NEAR_LIMIT_RATIO;
}

/** `iteration 3`, or `iteration 45/50` near the limit. */
export function formatIterationCount({
  iteration,
  maxIterations,
}: Record<'iteration' | 'maxIterations', number>): string {
  return `iteration ${iteration}${isNearIterationLimit(iteration, maxIterations) ? `/${maxIterations}` : ''}`;
}
