// Groups contain runs, to any depth. Budget, pause, stop and recovery apply to the root.
import type { GroupSummary, RunSummary } from './model';
import { findOpenGate } from './questions';

/** Looks a run up by its id, in whichever form the caller has them. */
export type Finder<R> = (id: string) => R | null;

export function createRunFinder<R extends RunSummary>(runs: R[]): Finder<R> {
  const byId = new Map(runs.map((run) => [run.id, run]));
  return (id) => byId.get(id) ?? null;
}

/** Calls `find` once for each id, so that everything reported about a run comes from one read. */
export function cacheFinder<R>(find: Finder<R>): Finder<R> {
  const cache = new Map<string, R | null>();
  return (id) => {
    if (!cache.has(id)) cache.set(id, find(id));
    return cache.get(id) ?? null;
  };
}

export function isGroup<R extends RunSummary>(run: R): run is R & GroupSummary {
  return 'children' in run;
}

export function listChildIds(run: RunSummary): string[] {
  return isGroup(run) ? run.children : [];
}

export function listChildRuns<R>(run: RunSummary, find: Finder<R>): R[] {
  return listChildIds(run).flatMap((id) => find(id) ?? []);
}

/** Each child, followed by its own descendants. */
export function listDescendantRuns<R extends RunSummary>(run: RunSummary, find: Finder<R>): R[] {
  return listChildRuns(run, find).flatMap((child) => flattenRunTree(child, find));
}

export function flattenRunTree<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  return [run, ...listDescendantRuns(run, find)];
}

export function listCurrentAndFormerChildIds(run: RunSummary): string[] {
  return isGroup(run) ? [...run.children, ...run.former] : [];
}

/**
 * Lists `run` and all runs whose cost is billed to it. A former member is still included, unless it has joined another
 * group.
 */
function listBilledRuns<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  const members = listCurrentAndFormerChildIds(run).flatMap((id) => find(id) ?? []);
  const isBilled = ({ id, parent }: R): boolean => !parent || parent === run.id || listChildIds(run).includes(id);
  return [run, ...members.filter(isBilled).flatMap((member) => listBilledRuns(member, find))];
}

/** Lists the plans that the groups in `runs` have skipped. */
export function listSkippedRuns<R extends RunSummary>(runs: RunSummary[], find: Finder<R>): R[] {
  return runs.filter(isGroup).flatMap(({ skipped }) => skipped.flatMap((id) => find(id) ?? []));
}

export function findRootRun<R extends RunSummary>(run: R, find: Finder<R>): R {
  const parent = run.parent && find(run.parent);
  return parent ? findRootRun(parent, find) : run;
}

/** Returns `run` as merged or undone if its root is. Only the root's journal records a merge or an undo. */
export function inheritMergeState<R extends RunSummary>(run: R, find: Finder<RunSummary>): R {
  const parent = run.parent && run.state !== 'discarded' && find(run.parent);
  // A run whose plan was removed from its phase keeps its parent, and is not merged with it.
  if (!parent || !listChildIds(parent).includes(run.id)) return run;
  const { state, reason } = inheritMergeState(parent, find);
  const { undoCommit } = findRootRun(parent, find);
  if (state === 'merged') return { ...run, state, reason, code: null, needsProgressUpdate: false };
  return undoCommit && state === 'done' && run.state === 'done' ? { ...run, reason } : run;
}

/**
 * Returns the run whose worktree has the files of `run`: itself or, once it has released its worktree, the group that
 * it was merged into.
 */
export function findWorktreeOwner<R extends RunSummary>(run: R, find: Finder<R>): R {
  const parent = run.released && run.parent && find(run.parent);
  return parent ? findWorktreeOwner(parent, find) : run;
}

/** The runs that were split off a milestone, to be merged early. */
export function filterPartialMerges<R extends RunSummary>(run: RunSummary, runs: R[]): R[] {
  return runs.filter(({ milestone }) => milestone?.part?.of === run.id);
}

/** Like `filterPartialMerges`, without a list of all runs: it follows the parents of the milestone's former phases. */
export function findPartialMerges<R extends RunSummary>(run: RunSummary, find: Finder<R>): R[] {
  const parentIds = new Set(isGroup(run) ? run.former.flatMap((id) => find(id)?.parent ?? []) : []);
  return filterPartialMerges(
    run,
    [...parentIds].flatMap((id) => find(id) ?? []),
  );
}

/** Lists a group's children, preceded by the phases that were split off it to be merged early. */
export function listAllMembers<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  return [...findPartialMerges(run, find).filter(({ state }) => state !== 'discarded'), run].flatMap((group) =>
    listChildRuns(group, find),
  );
}

/** Lists the runs whose cost and time count towards `run`, including those of its partial merges. */
export function listAllBilledRuns<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  return [run, ...findPartialMerges(run, find)].flatMap((tree) => listBilledRuns(tree, find));
}

/** Returns the milestone that a partial merge was split off, or `run` itself for any other run. */
export function findSourceMilestone<R extends RunSummary>(run: R, find: Finder<R>): R {
  return (run.milestone?.part && find(run.milestone.part.of)) ?? run;
}

/** Lists all runs that share the budget of `root`, including its partial merges. */
export function listBudgetRuns(root: RunSummary, runs: RunSummary[]): RunSummary[] {
  const find = createRunFinder(runs);
  const billedRuns = [root, ...filterPartialMerges(root, runs)].flatMap((tree) => listBilledRuns(tree, find));
  // After a crash, a phase can be in both the milestone and its partial merge.
  return [...new Map(billedRuns.map((run) => [run.id, run])).values()];
}

/** Returns the run whose gate the user should see: `run` itself, or else its first descendant with a gate. */
export function findGateOwner<R extends RunSummary>(run: R, find: Finder<R>): R | undefined {
  return flattenRunTree(run, find).find(findOpenGate);
}
