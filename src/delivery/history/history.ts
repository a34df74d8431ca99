// Cases in which the history of the user's branch would make a plain merge wrong: it was rewritten, or a merge was
// undone.
import { runGit, tryGit } from '../../git/git';
import { createInternalCommit, listCommits, mergeTrees, TOOL_IDENTITY } from '../../git/objects';
import { isAncestor, isObjectId } from '../../git/repository';
import type { MergeResult } from '../../runs/model/events';
import type { Delivery, Run } from '../../runs/model/model';
import { isGroup } from '../../runs/model/tree';

/** Keeps a command line short. Older tips are nearly always ancestors of these. */
const MAX_LOST_TIPS = 100;

async function collectRunCommits(run: Run, source: string): Promise<Set<string>> {
  const integrationCommits = isGroup(run)
    ? await listCommits(run.origin.checkout, ['--first-parent', '--merges', source, '--not', run.base])
    : [];
  return new Set([
    source,
    ...integrationCommits,
    ...run.tasks.flatMap((task) => task.commit ?? []),
    ...(run.delivery ? [run.delivery.source] : []),
  ]);
}

/**
 * Lists the commits of `source` that were once the tip of the user's branch, and that it no longer contains, newest
 * first.
 */
export async function listLostTips(run: Run, tip: string, source: string): Promise<string[]> {
  const { checkout, branch } = run.origin;
  const [reflog, runCommits, lines] = await Promise.all([
    listCommits(checkout, ['--walk-reflogs', `refs/heads/${branch}`, '--']),
    collectRunCommits(run, source),
    listCommits(checkout, ['--parents', '--topo-order', '--reverse', source, '--not', tip]),
  ]);
  // Only the reflog shows what the user merged into the run's branch manually.
  const formerTips = new Set([run.base, ...run.upstreamCommits, ...reflog]);
  // A branch that once had the run's own work, and was reset, has dropped nothing of the user's.
  const commitsWithRunWork = new Set<string>();
  const lost: string[] = [];
  for (const [commit = '', ...parents] of lines.map((line) => line.split(' '))) {
    if (runCommits.has(commit) || parents.some((parent) => commitsWithRunWork.has(parent)))
      commitsWithRunWork.add(commit);
    if (commit === run.base || (formerTips.has(commit) && !commitsWithRunWork.has(commit))) lost.unshift(commit);
  }
  return lost.slice(0, MAX_LOST_TIPS);
}

/**
 * Returns everything that `source` has from the user's branch, as one commit, if that branch was rewritten and is
 * missing some of it. A plain merge would then bring back what the user dropped.
 */
export async function findLostForkPoint(run: Run, tip: string, source: string): Promise<string | undefined> {
  const { checkout } = run.origin;
  const lost = await listLostTips(run, tip, source);
  if (!lost.length) return undefined;
  // A milestone merges from that branch before each phase, so it may have several of its versions.
  const [first = '', ...others] = (await runGit(checkout, ['merge-base', '--all', source, tip, ...lost])).split('\n');
  let fork = first;
  for (const other of others) {
    const { tree } = await mergeTrees(checkout, fork, other);
    fork = await createInternalCommit(checkout, tree, [fork, other], 'What a run has taken in', TOOL_IDENTITY);
  }
  return fork;
}

/** Keeps git from pruning the commits of a delivery, without which its status could not be derived after a rewrite. */
export async function pinChanges({ origin }: Run, { changes }: MergeResult): Promise<void> {
  const commits = new Set(changes.flatMap(({ from, to }) => [from, to]).filter(isObjectId));
  const input = [...commits].map((commit) => `update refs/ralph-deliveries/${commit} ${commit}\n`).join('');
  if (input) await tryGit(origin.checkout, ['update-ref', '--stdin'], { input });
}

/** False if git has pruned a commit that was not pinned. */
export async function canReplay({ origin }: Run, { commit, changes }: Delivery): Promise<boolean> {
  const trees = [commit, ...changes.flatMap(({ from, to }) => [from, to])].map((end) => `${end}^{tree}`);
  return (await tryGit(origin.checkout, ['rev-parse', ...trees, '--'])).exitCode === 0;
}

/**
 * Returns the merge that was undone, unless `source` has since merged the undo. Git treats some or all of its work as
 * already merged.
 */
export async function findUndoneMerge(run: Run, source: string): Promise<Delivery | null> {
  const { origin, delivery, undoCommit } = run;
  if (!delivery || !undoCommit || (await isAncestor(origin.checkout, undoCommit, source))) return null;
  return (await canReplay(run, delivery)) ? delivery : null;
}
