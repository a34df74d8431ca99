import { getCountedTerm } from '../../runs/report/terms';

/** The outcomes of an accepted task, strongest evidence first. */
export const OUTCOMES = ['proven', 'verified', 'unverified', 'deferred', 'approved'] as const;

export type Tally = Record<(typeof OUTCOMES)[number] | 'total', number>;

export function countAccepted(tally: Tally): number {
  return OUTCOMES.reduce((sum, outcome) => sum + tally[outcome], 0);
}

/** `3 verified by tests, 1 not verified` */
export function describeTally(tally: Tally): string {
  return OUTCOMES.flatMap((outcome) =>
    tally[outcome] ? `${tally[outcome]} ${getCountedTerm(outcome, tally[outcome])}` : [],
  ).join(', ');
}
