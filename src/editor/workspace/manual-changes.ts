import type { Client } from '../../client/client';
import { readStatus } from '../../git/status';
import { layout } from '../../runs/journal/layout';
import type { Run, RunSummary } from '../../runs/model/model';
import { listWorkEntries } from '../../worktrees/snapshot';
import type { Workspace } from '../../worktrees/workspace';

export function getRunWorkspace(client: Client, { id, worktree, origin, overlay, toolOutputs }: Run): Workspace {
  const storage = layout.getRunDirectory(client.stateDirectory, id);
  return { runId: id, root: worktree, subfolder: origin.subfolder, overlay, toolOutputs, storage };
}

/** Ids of unstarted runs whose worktrees have manual commits or file changes. No journal records those. */
export async function listManuallyChangedRuns(client: Client, runs: RunSummary[]): Promise<string[]> {
  const runIds: string[] = [];
  for (const summary of runs.filter(({ state, hasWorktree }) => state === 'ready' && hasWorktree)) {
    const run = client.findRun(summary.id);
    const status = await readStatus(summary.worktree).catch(() => null);
    if (!run || !status) continue;
    if (status.head !== run.base || listWorkEntries(getRunWorkspace(client, run), status).length) runIds.push(run.id);
  }
  return runIds;
}
