import path from 'node:path';
import type { RunSummary } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { type Finder, findWorktreeOwner } from '../runs/model/tree';
import { tryLstat } from '../util/files';

/**
 * Returns the directory with the authoritative copy of `plan`: `checkoutDirectory`, unless an agent wrote the plan and
 * it exists only in its phase's worktree.
 */
export function getSourcePlanDirectory(
  checkoutDirectory: string,
  plan: string,
  phaseId: string | null,
  findRun: Finder<RunSummary>,
): string {
  const phase = phaseId && !tryLstat(path.join(checkoutDirectory, plan)) && findRun(phaseId);
  return phase ? getProjectDirectory(findWorktreeOwner(phase, findRun)) : checkoutDirectory;
}
