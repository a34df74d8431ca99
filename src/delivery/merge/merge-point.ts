// Selects the phases that an early merge of a milestone takes. The editor's dialog names the same ones.
import { listCommits } from '../../git/objects';
import type { Run } from '../../runs/model/model';
import { isUnsettled, listRunItems, type Question } from '../../runs/model/questions';
import { listReviewItems } from '../../runs/model/review-items';
import { type Finder, listChildRuns } from '../../runs/model/tree';

export interface MergePoint {
  commit: string;
  phases: Run[];
}

/** Finds the last commit of the integration branch whose work has no open review item and includes all its repairs. */
export async function findLatestMergePoint(
  run: Run,
  find: Finder<Run>,
  allowUnreviewed: boolean,
): Promise<MergePoint | null> {
  const commits = await listCommits(run.origin.checkout, ['--first-parent', '--reverse', `${run.base}..${run.head}`]);
  const indexes = new Map<unknown, number>(commits.map((commit, index) => [commit, index]));
  const getIndex = (commit?: string | null): number => indexes.get(commit) ?? Infinity;
  /** Returns the range of indexes whose commits have the item's work, from `start`, but cannot be merged with it. */
  const getBlockedRange = (item: Question, start: number): { start: number; end: number } => {
    if (isUnsettled(item) && !(allowUnreviewed && item.state === 'open')) return { start, end: Infinity };
    const repairs = run.iterations.filter(({ job, commit }) => commit && job.startsWith(`issue-${item.id}-`));
    return { start, end: Math.max(...repairs.map(({ commit }) => getIndex(commit))) };
  };
  const children = listChildRuns(run, find);
  const blockedRanges = [
    ...children.flatMap((phase) =>
      listReviewItems(phase, find).map(({ item }) => getBlockedRange(item, getIndex(phase.integratedAs))),
    ),
    // The milestone's own items concern its repairs.
    ...listRunItems(run).map((item) => getBlockedRange(item, getIndex(item.diff?.to))),
  ];
  const index = commits.findLastIndex((_commit, candidate) =>
    blockedRanges.every(({ start, end }) => candidate < start || candidate >= end),
  );
  const phases = children.filter(({ integratedAs }) => getIndex(integratedAs) <= index);
  return phases.length ? { commit: commits[index]!, phases } : null;
}
