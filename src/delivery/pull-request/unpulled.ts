// Runs that were merged on GitHub, and whose work the local branch does not have yet.
import { runGit } from '../../git/git';
import { getCurrentBranch, isAncestor, resolveRevision } from '../../git/repository';
import type { Run, RunSummary } from '../../runs/model/model';
import type { Finder } from '../../runs/model/tree';

/** A commit that was fetched, and that no remote branch has any more, has been rewritten: no pull would bring it. */
async function needsPull({ origin: { checkout }, delivery }: Run): Promise<boolean> {
  const commit = delivery && (await resolveRevision(checkout, `${delivery.commit}^{commit}`));
  if (!commit) return true;
  if (await isAncestor(checkout, commit, 'HEAD')) return false;
  return (await runGit(checkout, ['for-each-ref', '--count=1', '--contains', commit, 'refs/remotes'])) !== '';
}

/** Lists those of `runs` that the current branch of `checkout` has yet to pull, newest first. */
export async function listUnpulledRuns(checkout: string, runs: RunSummary[], find: Finder<Run>): Promise<Run[]> {
  const merged = runs.filter((run) => run.pullStatus?.state === 'merged');
  const branch = merged.length ? await getCurrentBranch(checkout).catch(() => null) : null;
  const newestFirst = merged
    .filter(({ origin }) => origin.branch === branch)
    .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  const unpulled: Run[] = [];
  for (const { id } of newestFirst) {
    const run = find(id);
    if (!run || !(await needsPull(run))) break;
    unpulled.push(run);
  }
  return unpulled;
}
