// The part of the fold that handles success criteria. An assessment applies only to the code that it was made on.
import { getCriterionRevision } from './criteria';
import type { EventOf, JournalEntry } from './events';
import type { Run, RunChange } from './model';
import { findIteration } from './queries';

export function applyCriteria(run: Run, { criteria, warnings, isSourceUpdate }: EventOf<'criteria'>): RunChange {
  if (isSourceUpdate) return { criteria, verifierWarnings: warnings };
  const metRevisions = criteria.flatMap(({ status, text }) => (status === 'met' ? getCriterionRevision(text) : []));
  // An unanswered "Not met" item is obsolete. One that has had its own repair stays, for the user to confirm.
  const questions = run.questions.filter(
    ({ kind, state, returned, revision }) =>
      !(kind === 'finding' && state === 'open' && !returned && metRevisions.includes(revision)),
  );
  return { criteria, verifierWarnings: warnings, questions, unassessedSince: null };
}

function isCodeChange(run: Run, entry: JournalEntry): boolean {
  if (entry.type === 'judged') {
    const stage = findIteration(run, entry.iteration ?? run.iteration)?.stage;
    return entry.files.length > 0 && (stage === 'task' || stage === 'repair');
  }
  // In a milestone or a queue, a later member does not outdate the assessments of the earlier ones.
  if (entry.type === 'phase-advanced') return run.kind === 'phase' && !run.phase.queue;
  if (entry.type === 'pr-advanced') return !entry.isProgressOnly;
  return ['adopted', 'rewritten', 'rewound'].includes(entry.type);
}

/** `head` is the run's head after `entry`. */
export function trackUnassessedChanges(run: Run, entry: JournalEntry, head = run.head): RunChange {
  const isFirstChange = run.unassessedSince === null && head !== run.head && isCodeChange(run, entry);
  return isFirstChange ? { unassessedSince: run.head } : {};
}
