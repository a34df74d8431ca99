// The review report's first sentences: how much is ready, and what needs the user.
import { pluralize } from '../../util/format';
import type { Criterion } from '../model/criteria';
import type { Run } from '../model/model';
import { HALTED, isAccepted, isActive, isClosed, isDeclined } from '../model/queries';
import type { Question } from '../model/questions';
import type { ReviewItem } from '../model/review-items';
import { type Finder, flattenRunTree, isGroup, listAllMembers } from '../model/tree';
import type { Blocker } from './blockers';
import { formatCriteriaCount, formatUnmetCount } from './criteria';
import { getMemberNoun, isVerificationOnly } from './describe';

interface HeadlineFacts {
  criteria: Criterion[];
  blockers: Blocker[];
  items: ReviewItem[];
  warningCount: number;
}

function formatProgress(run: Run, find: Finder<Run>, hasUnmetCriteria: boolean): string {
  if (run.state === 'discarded') return 'It was discarded.';
  if (isVerificationOnly(run)) return 'Its plans were merged already.';
  const members = listAllMembers(run, find);
  const readyFlags = isGroup(run) ? members.map(({ integrated }) => integrated) : run.tasks.map(isAccepted);
  const mergedCount =
    run.milestone && run.state !== 'merged' ? members.filter(({ state }) => state === 'merged').length : 0;
  const mergedNote = mergedCount ? ` (${mergedCount} merged)` : '';
  const readyCount = readyFlags.filter(Boolean).length;
  const total = pluralize(readyFlags.length, isGroup(run) ? getMemberNoun(run) : 'task');
  const verb = readyCount === 1 || readyFlags.length === 1 ? 'is' : 'are';
  const state = run.state === 'merged' ? 'merged' : hasUnmetCriteria ? 'finished' : 'ready';
  return `${readyCount} of ${total} ${verb} ${state}${mergedNote}.`;
}

function formatPendingActions({ blockers, items, warningCount }: HeadlineFacts): string {
  const formatIfNonzero = (count: number, formatCount: (count: number) => string): string[] =>
    count ? [formatCount(count)] : [];
  const countItemsInState = (state: Question['state']): number =>
    items.filter(({ item }) => item.state === state).length;
  const halted = HALTED.flatMap((state) =>
    formatIfNonzero(blockers.filter(({ run }) => run.state === state).length, (count) => `${count} ${state}`),
  );
  const needs = [
    ...formatIfNonzero(countItemsInState('open'), (count) => `${pluralize(count, 'thing')} to check`),
    ...formatIfNonzero(countItemsInState('issue'), (count) => `${pluralize(count, 'issue')} to be repaired`),
    ...formatIfNonzero(blockers.filter(({ gate }) => gate).length, (count) => pluralize(count, 'decision')),
    ...halted,
    ...formatIfNonzero(warningCount, (count) => pluralize(count, 'warning')),
  ];
  return needs.length ? `${needs.join(', ')}.` : '';
}

/** Returns an empty string if every unmerged task that is finished is also verified or approved. */
function formatUnverifiedCount(run: Run, find: Finder<Run>): string {
  const openRuns = isClosed(run) ? [] : flattenRunTree(run, find).filter((member) => !isClosed(member));
  const count = openRuns.flatMap(({ tasks }) => tasks).filter(({ state }) => state === 'unverified').length;
  return count ? `${pluralize(count, 'task')} ${count === 1 ? 'is' : 'are'} not verified.` : '';
}

export function formatHeadline(run: Run, find: Finder<Run>, facts: HeadlineFacts): string {
  const criteria = run.state === 'discarded' ? [] : facts.criteria;
  const unmetCount = formatUnmetCount(criteria);
  const concerns = [formatPendingActions(facts), formatUnverifiedCount(run, find)].filter(Boolean).join(' ');
  return [
    unmetCount,
    formatProgress(run, find, unmetCount !== ''),
    criteria.length > 0 && !unmetCount && formatCriteriaCount(criteria),
    concerns ||
      (!unmetCount && !isDeclined(run) && `${isActive(run) ? 'It is still running. ' : ''}Nothing needs you.`),
  ]
    .filter(Boolean)
    .join(' ');
}
