// For frontends: checks a run's merge state against git before it is displayed.
import type { Client } from '../../client/client';
import { resolveRevision } from '../../git/repository';
import { layout } from '../../runs/journal/layout';
import type { RunSummary } from '../../runs/model/model';
import { isFinished } from '../../runs/model/queries';
import { tryOrNull } from '../../util/errors';
import { readJson, writeFileAtomic } from '../../util/files';
import { detectMergeStateChange } from './merge-state';

const MAX_CHECKED_RUNS = 10;

/**
 * Asks the runner to reconcile any of the newest `runs` whose state disagrees with git. A run is checked again only once
 * its journal or its user's branch has changed.
 */
export async function checkMerges(client: Client, runs: RunSummary[]): Promise<void> {
  const roots = runs.filter((run) => isFinished(run) && !run.parent).slice(0, MAX_CHECKED_RUNS);
  for (const [branch, branchRuns] of Map.groupBy(roots, ({ origin }) => origin.branch)) {
    const tip = await resolveRevision(client.project.checkout, `refs/heads/${branch}`);
    for (const { id, updatedAt } of branchRuns) {
      const cachePath = layout.getMergeCheckPath(client.stateDirectory, id);
      const cacheKey = `${updatedAt} ${tip}`;
      const run = readJson(cachePath) === cacheKey ? null : client.findRun(id);
      if (!run) continue;
      const change = await detectMergeStateChange(run).catch(() => 'unknown' as const);
      // If git fails, as in a repository that has moved, the recorded state is kept, and the next call checks again.
      if (change === 'unknown') continue;
      if (change) {
        await client.send({ type: 'reconcile', run: id });
        await client.waitForRunnerExit();
      }
      tryOrNull(() => writeFileAtomic(cachePath, JSON.stringify(cacheKey)));
    }
  }
}
