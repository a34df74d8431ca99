// A run's project directory, in its worktree and in the user's checkout.
import path from 'node:path';
import type { RunSummary } from './model';

/** Returns the project directory in the run's worktree. */
export function getProjectDirectory(run: Pick<RunSummary, 'worktree' | 'origin'>): string {
  return path.join(run.worktree, run.origin.subfolder);
}

/** Returns the project directory in the checkout that the run was started from. */
export function getOriginDirectory({ checkout, subfolder }: { checkout: string; subfolder: string }): string {
  return path.join(checkout, subfolder);
}
