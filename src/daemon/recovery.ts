// Recovery after the previous runner died.
import fs from 'node:fs';
import path from 'node:path';
import { rollBackSpeculation } from '../jobs/speculative-work';
import { superviseChildren } from '../process/orphans';
import { recordNotice } from '../run-context/context';
import { getPoolStorage } from '../run-context/locations';
import { EVERY_AGENT } from '../runner/core/agent-slots';
import type { Runner } from '../runner/core/runner';
import { layout } from '../runs/journal/layout';
import type { RunSummary } from '../runs/model/model';
import { isActive } from '../runs/model/queries';
import { INTERRUPTED } from '../runs/report/display-state';
import { runOrphanedCleanups } from '../sandbox/cleanup';
import { relocateCheckout } from '../workflows/worktree/relocate-worktree';
import { clearStaleLocks } from '../worktrees/add-remove';
import { removeOrphanedCheckWorktrees } from '../worktrees/check-pool';
import { isCheckoutOf } from '../worktrees/links';
import { returnToRestorePoint } from '../worktrees/restore-point';

/**
 * Terminates the processes that the previous runner left, and marks its runs as interrupted. Nothing starts again until
 * the user resumes it.
 */
export async function recoverFromCrash(runner: Runner): Promise<void> {
  await superviseChildren(layout.getProcessesDirectory(runner.stateDirectory));
  // Before git runs in a worktree, where it would follow a sandboxed process's symlinks.
  const cleanupMessages = (await runOrphanedCleanups(runner.stateDirectory).catch(console.error)) ?? [];
  for (const message of cleanupMessages) console.error(message);
  await removeOrphanedCheckWorktrees(getPoolStorage(runner.stateDirectory)).catch(console.error);
  const commonDir = path.dirname(runner.stateDirectory);
  const listLocalRuns = (): RunSummary[] => runner.listRuns().filter(({ id }) => !runner.host.isRemote(id));
  for (const { id } of listLocalRuns().filter(({ origin }) => !isCheckoutOf(commonDir, origin.checkout)))
    await relocateCheckout(runner.getContext(id)).catch(console.error);
  for (const checkout of new Set(runner.listRuns().map(({ origin }) => origin.checkout)))
    await returnToRestorePoint(checkout, { afterCrash: true }).catch(console.error);
  for (const run of listLocalRuns().filter(isActive)) {
    if (run.limitedUntil) runner.slots.reportLimit(EVERY_AGENT, 'A usage limit was reached.', run.limitedUntil, 1);
    try {
      clearStaleLocks(commonDir, run);
      runner.getContext(run.id).record({ type: 'state', state: 'interrupted', reason: INTERRUPTED });
      if (!run.parent) for (const message of cleanupMessages) recordNotice(runner.getContext(run.id), message, true);
      // Requests then find only one task's work in the worktree.
      if (fs.existsSync(run.worktree)) await rollBackSpeculation(runner.getContext(run.id));
    } catch (error) {
      // A run whose journal cannot be written must not block the recovery of the others.
      console.error(error);
    }
  }
}
