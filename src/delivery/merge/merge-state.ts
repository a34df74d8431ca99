// Detects from git whether a run's work is on the user's branch. Users merge, squash, rebase and revert manually.
import { listChangedFiles, listCommits, readBlobs, resolveTree } from '../../git/objects';
import { findMergeBase, isAncestor, resolveRevision } from '../../git/repository';
import type { Change, EventOf } from '../../runs/model/events';
import type { Delivery, Run } from '../../runs/model/model';
import { isPlanning } from '../../worktrees/overlay-paths';
import { toProjectPath } from '../../worktrees/workspace';
import { applyChanges, invertChanges } from '../history/changes';
import { canReplay, findLostForkPoint } from '../history/history';

/** How many of the commits that touch a run's files are checked for its work, from each end of the list. */
const MAX_INSPECTED_COMMITS = 15;

export const EXTERNAL_MERGE_MESSAGE = 'Its work was found there, merged by other means.';

async function isAlreadyApplied({ origin }: Run, commit: string, changes: Change[]): Promise<boolean> {
  const { tree, conflicts } = await applyChanges(origin.checkout, origin.subfolder, commit, changes);
  return !conflicts.length && tree === (await resolveTree(origin.checkout, commit));
}

/** Returns the run's change, and the first commit of the user's branch that contains all of it. */
async function findMergePoint(
  run: Run,
  tip: string,
  source: string,
): Promise<{ commit: string; change: Change } | null> {
  const { checkout, branch } = run.origin;
  if (await isAncestor(checkout, source, tip)) {
    const since = new Set([source, ...(await listCommits(checkout, ['--ancestry-path', `${source}..${tip}`]))]);
    const history = await listCommits(checkout, ['--walk-reflogs', `refs/heads/${branch}`, '--']);
    const before = history.find((commit) => !since.has(commit));
    const from = (before && (await findMergeBase(checkout, before, source))) || run.base;
    const commit = history.findLast((reflogCommit) => since.has(reflogCommit)) ?? source;
    return { commit, change: { from, to: source } };
  }
  const change = {
    from: (await findLostForkPoint(run, tip, source)) ?? (await findMergeBase(checkout, tip, source)) ?? '',
    to: source,
  };
  if (!change.from || change.from === tip) return null;
  const files = await listChangedFiles(checkout, change.from, source);
  const paths = files.slice(0, 100).map((file) => `:(literal)${file.path}`);
  const touched = new Set((await listChangedFiles(checkout, change.from, tip)).map((file) => file.path));
  if (!files.length || !files.every((file) => touched.has(file.path))) return null;
  const touching = await listCommits(checkout, ['--reverse', tip, '--not', change.from, '--', ...paths]);
  for (const commit of new Set([
    ...touching.slice(0, MAX_INSPECTED_COMMITS),
    ...touching.slice(-MAX_INSPECTED_COMMITS),
    tip,
  ])) {
    if (await isAlreadyApplied(run, commit, [change])) return { commit, change };
  }
  return null;
}

/** Whether `tip` has more than half of the lines that the delivery added to files other than planning files. */
async function hasMajorityOfAddedLines({ origin }: Run, tip: string, [change]: Change[]): Promise<boolean> {
  const changedFiles = change ? await listChangedFiles(origin.checkout, change.from, change.to) : [];
  const files = changedFiles.filter(({ path }) => !isPlanning(toProjectPath(origin, path)));
  const contents = await readBlobs(
    origin.checkout,
    files.flatMap(({ path, before, after }) => [before, after, `${tip}:${path}`]),
  );
  const readLines = (index: number): Set<string> => new Set(contents[index]?.toString('latin1').match(/\S.*/g));
  let balance = 0;
  for (let index = 0; index < contents.length; index += 3) {
    const addedLines = readLines(index + 1).difference(readLines(index));
    balance += 2 * addedLines.intersection(readLines(index + 2)).size - addedLines.size;
  }
  return balance > 0;
}

/** Whether the work that was merged as `commit` has been removed from the branch again, by any means. */
export async function isReverted(run: Run, { commit, source, changes }: Delivery, tip: string): Promise<boolean> {
  const { checkout, subfolder } = run.origin;
  const { tree, conflicts } = await applyChanges(checkout, subfolder, tip, invertChanges(changes));
  if (!conflicts.length) return tree === (await resolveTree(checkout, tip));
  // Later commits have touched the same lines, so only the history can tell.
  const reverts = await listCommits(checkout, [`--grep=^This reverts commit ${commit}`, `${commit}..${tip}`]);
  if (reverts.length) return true;
  if ((await isAncestor(checkout, commit, tip)) || (await findMergePoint(run, tip, source))) return false;
  // The history was rewritten too, by a reset that dropped the work or by an amend that edited it.
  return !(await hasMajorityOfAddedLines(run, tip, changes));
}

export function buildMergedEvent({ commit, source, changes }: Delivery, message?: string): EventOf<'merged'> {
  return { type: 'merged', commit, landed: { source, changes }, remark: message };
}

/** Returns the external merge of the run's branch, or null if there is none or it was reverted. */
export async function findExternalMerge(run: Run): Promise<Delivery | null> {
  const { checkout, branch } = run.origin;
  const [tip, source] = await Promise.all(
    [branch, run.branch].map((name) => resolveRevision(checkout, `refs/heads/${name}`)),
  );
  const mergePoint =
    tip && source && tip !== run.base && source !== run.base && (await findMergePoint(run, tip, source));
  if (!mergePoint) return null;
  const delivery = { commit: mergePoint.commit, source, changes: [mergePoint.change] };
  // A merge point from before an undo proves nothing. Only the tip can then show that the work is back.
  const wasUndone = run.undoCommit && (await isAncestor(checkout, delivery.commit, run.undoCommit));
  if (wasUndone && !(await isAlreadyApplied(run, tip, delivery.changes))) return null;
  return (await isReverted(run, delivery, tip)) ? null : delivery;
}

/** Whether the branch has moved to the run's pending merge, which a crash kept out of the journal. */
export async function isPendingMergeApplied({ origin, pendingMerge }: Run): Promise<boolean> {
  return pendingMerge !== null && isAncestor(origin.checkout, pendingMerge.commit, `refs/heads/${origin.branch}`);
}

/** Whether the work of a run that is not `merged` is on the user's branch. */
export async function hasUnrecordedMerge(run: Run): Promise<boolean> {
  if (run.state === 'done') return (await findExternalMerge(run)) !== null;
  return isPendingMergeApplied(run).catch(() => false);
}

/** Returns the event that would make the journal agree with git, or null if it already does. It has no side effects. */
export async function detectMergeStateChange(run: Run): Promise<EventOf<'merged' | 'undone'> | null> {
  const { state, parent, delivery, origin } = run;
  if (parent) return null;
  if (state === 'done') {
    const externalMerge = await findExternalMerge(run);
    return externalMerge && buildMergedEvent(externalMerge, EXTERNAL_MERGE_MESSAGE);
  }
  // A pull request is merged on the remote, which the user's branch may not have caught up with.
  if (state !== 'merged' || run.pullStatus?.state === 'merged' || !delivery) return null;
  const tip = await resolveRevision(origin.checkout, `refs/heads/${origin.branch}`);
  if (!tip || tip === delivery.commit || !(await canReplay(run, delivery))) return null;
  const wasEmpty = (): Promise<boolean> => isAlreadyApplied(run, tip, delivery.changes);
  return (await isReverted(run, delivery, tip)) && !(await wasEmpty())
    ? { type: 'undone', commit: tip, byHand: true }
    : null;
}
