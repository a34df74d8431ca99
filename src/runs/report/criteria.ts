// The success criteria of a tree of runs, as they are reported.
import { toSentence } from '../../util/format';
import { type Criterion, getCriterionRevision } from '../model/criteria';
import type { RunSummary } from '../model/model';
import { type Finder, flattenRunTree } from '../model/tree';

export const CRITERION_LABELS: Record<Criterion['status'], string> = {
  met: 'Met',
  unmet: 'Not met',
  human: 'Needs review',
  unchecked: 'Not checked',
};

export type OwnedCriterion<R extends RunSummary = RunSummary> = Criterion & { owner: R };

/** Whether code has changed since the verifier's answer about `owner`, on its branch or on one that has its work. */
export function isAssessmentOutdated<R extends RunSummary>(owner: R, find: Finder<R>): boolean {
  const parent = owner.integrated && owner.parent && find(owner.parent);
  return owner.unassessedSince !== null || (!!parent && isAssessmentOutdated(parent, find));
}

/** Returns `criterion` as not checked, with its earlier status in `evidence`. */
export function markOutdated(criterion: Criterion): Criterion {
  const { text, status, evidence } = criterion;
  if (status === 'unchecked') return criterion;
  const earlierResult = `${CRITERION_LABELS[status]} before the latest changes, and not assessed since.`;
  return { text, status: 'unchecked', evidence: `${earlierResult} ${evidence}`.trim(), tests: [] };
}

/** Lists the criteria of `run` and its descendants. One that the user has approved, as an item or at a gate, is met. */
export function listCriteria<R extends RunSummary>(run: R, find: Finder<R>): OwnedCriterion<R>[] {
  return flattenRunTree(run, find).flatMap((owner) =>
    owner.criteria.map((criterion) => {
      const item = owner.questions.findLast(({ revision }) => revision === getCriterionRevision(criterion.text));
      // Passing an unmet criterion only accepts the gap, unless it has had a repair.
      const isApproved = item
        ? item.state === 'passed' && (criterion.status === 'human' || item.returned?.repair)
        : criterion.status === 'human' && owner.kind === 'phase' && owner.verification?.accepted;
      return isApproved
        ? { ...criterion, owner, status: 'met' as const, evidence: `Approved by you. ${item?.note ?? ''}`.trim() }
        : { ...(isAssessmentOutdated(owner, find) ? markOutdated(criterion) : criterion), owner };
    }),
  );
}

export function formatCriterion({ text, status, evidence }: Criterion): string {
  return `${CRITERION_LABELS[status]}: ${evidence ? `${toSentence(text)} Evidence: ${evidence}` : text}`;
}

/** Returns an empty string if no criterion is unmet. */
export function formatUnmetCount(criteria: Criterion[]): string {
  const unmetCount = criteria.filter(({ status }) => status === 'unmet').length;
  const noun = criteria.length === 1 ? 'criterion' : 'criteria';
  return unmetCount ? `${unmetCount} of ${criteria.length} ${noun} ${unmetCount === 1 ? 'is' : 'are'} not met.` : '';
}

export function formatCriteriaCount(criteria: Criterion[]): string {
  const metCount = criteria.filter(({ status }) => status === 'met').length;
  const uncheckedCount = criteria.filter(({ status }) => status === 'unchecked').length;
  const noun = criteria.length === 1 ? 'criterion' : 'criteria';
  return `${metCount} of ${criteria.length} ${noun} met${uncheckedCount ? `, ${uncheckedCount} not checked` : ''}.`;
}
