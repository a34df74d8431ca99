// Detects commits by the user that would be pushed with a run's. A push cannot be reverted.
import { listCommits } from '../../git/objects';
import { findMergeBase, isAncestor, resolveRevision } from '../../git/repository';
import type { Run } from '../../runs/model/model';
import { listLostTips } from '../history/history';

/** Resolves to null if the user's branch exists only on the remote. */
export const findLocalTip = ({ origin }: Run): Promise<string | null> =>
  resolveRevision(origin.checkout, `refs/heads/${origin.branch}`);

export async function isUnpublished({ origin, pushed }: Run, commits: string[]): Promise<boolean> {
  const args = ['-1', ...commits, '--not', '--remotes', ...(pushed ? [pushed] : [])];
  return commits.length > 0 && (await listCommits(origin.checkout, args)).length > 0;
}

/** Whether the run's branch has commits that the user has dropped from theirs, and that no remote has. */
export async function hasDroppedCommits(run: Run): Promise<boolean> {
  const tip = await findLocalTip(run);
  return tip !== null && isUnpublished(run, await listLostTips(run, tip, run.head));
}

/** Whether the run's branch has commits that are on the user's branch but not on the remote's. */
export async function hasUnpushedCommits(run: Run, remote: string): Promise<boolean> {
  const { checkout, branch } = run.origin;
  const published = await resolveRevision(checkout, `refs/remotes/${remote}/${branch}`);
  const commonAncestor = await findMergeBase(checkout, run.head, (await findLocalTip(run)) ?? run.base);
  return published !== null && commonAncestor !== null && !(await isAncestor(checkout, commonAncestor, published));
}
