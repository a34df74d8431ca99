// The review items of a tree of runs.
import { RalphError } from '../../util/errors';
import type { RunSummary } from './model';
import { isUnsettled, listRunItems, type Question } from './questions';
import { type Finder, flattenRunTree, listChildRuns } from './tree';

export interface ReviewItem<R extends RunSummary = RunSummary> {
  item: Question;
  owner: R;
}

/** Lists the review items of `run` and its descendants, in work order. */
export function listReviewItems<R extends RunSummary>(run: R, find: Finder<R>): ReviewItem<R>[] {
  const directItems = listRunItems(run).map((item) => ({ item, owner: run }));
  // A phase's plans are reviewed before their work, and its verification after.
  const planItems = directItems.filter(({ item }) => item.kind === 'plans');
  const descendantItems = listChildRuns(run, find).flatMap((child) => listReviewItems(child, find));
  return [...planItems, ...descendantItems, ...directItems.filter((reviewItem) => !planItems.includes(reviewItem))];
}

/** Returns the items with the given id or ids. Throws `unknown-item` if `run` and its descendants lack one. */
export function requireReviewItems<R extends RunSummary>(
  run: R,
  find: Finder<R>,
  ids: string | string[],
): ReviewItem<R>[] {
  const itemsById = Map.groupBy(listReviewItems(run, find), ({ item }) => item.id);
  return [ids].flat().map((id) => {
    const reviewItem = itemsById.get(id)?.[0];
    if (reviewItem) return reviewItem;
    throw new RalphError('unknown-item', `There is no item ${id}. \`ralph-worktrees review ${run.id}\` lists them.`);
  });
}

export function listUnsettledItems<R extends RunSummary>(run: R, find: Finder<R>): ReviewItem<R>[] {
  return listReviewItems(run, find).filter(({ item }) => isUnsettled(item));
}

/** Splits the open items into those that can be passed in bulk, and held work, which needs an answer of its own. */
export function partitionOpenItems<R extends RunSummary>(
  run: R,
  find: Finder<R>,
): { passable: ReviewItem<R>[]; held: ReviewItem<R>[] } {
  const openItems = listReviewItems(run, find).filter(({ item }) => item.state === 'open');
  return {
    passable: openItems.filter(({ item }) => item.kind !== 'held'),
    held: openItems.filter(({ item }) => item.kind === 'held'),
  };
}

/** Returns the item's location in the roadmap. `task` is 1-based. */
export function getItemLocation({ item, owner }: ReviewItem): {
  phase: string | null;
  plan: string | null;
  task: number | null;
} {
  const task = item.task === undefined ? null : item.task + 1;
  return { phase: owner.phase?.number ?? owner.plan?.phase ?? null, plan: owner.plan?.id ?? null, task };
}

/** Returns the run whose branch has the latest version of the work of `run`. */
export function findBranchOwner<R extends RunSummary>(run: R, find: Finder<R>): R {
  const parent = run.integrated && run.parent && find(run.parent);
  return parent ? findBranchOwner(parent, find) : run;
}

/** Lists `run` and its descendants whose latest work is on the branch of `run`. */
export function listRunsOnBranch<R extends RunSummary>(run: R, find: Finder<R>): R[] {
  return flattenRunTree(run, find).filter((member) => findBranchOwner(member, find).id === run.id);
}

/** Lists the review items of the runs that `listRunsOnBranch` returns. */
export function listItemsOnBranch<R extends RunSummary>(run: R, find: Finder<R>): ReviewItem<R>[] {
  return listReviewItems(run, find).filter(({ owner }) => findBranchOwner(owner, find).id === run.id);
}
