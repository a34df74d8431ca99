import type { Stage } from '../../runs/model/events';
import type { Iteration, Run, TaskState } from '../../runs/model/model';
import { getIterationActivity } from '../../runs/model/queries';
import { TASK_TERMS } from '../../runs/report/terms';

type Outcome = Exclude<TaskState, 'pending' | 'running' | 'deferred'> | 'proven' | 'done';
type IterationStatus = Outcome | 'working' | 'checking' | 'cancelled' | 'unjudged';

const WRITING_STAGES: readonly Stage[] = ['investigate', 'plan', 'review', 'verify'];
const CANCELLED_REASON =
  'Rolled back: it started during the previous task’s checks, which ended without accepting that task. This does not count as a failure.';

/** The outcome of an iteration, or null before it is judged. */
export function getIterationOutcome({ stage, judgement, commit }: Iteration): Outcome | null {
  // No check verifies a document, so its outcome is only that it was written.
  if (commit && WRITING_STAGES.includes(stage)) return 'done';
  if (!judgement) return null;
  if (commit && judgement.findings.length) return 'approved';
  return judgement.verdict === 'verified' && judgement.proof?.kind === 'test' ? 'proven' : judgement.verdict;
}

export function getIterationStatus(run: Run, iteration: Iteration): IterationStatus {
  if (run.cancelledIterations.includes(iteration)) return 'cancelled';
  return getIterationOutcome(iteration) ?? getIterationActivity(run, iteration) ?? 'unjudged';
}

export function getIterationReason(run: Run, iteration: Iteration): string {
  if (run.cancelledIterations.includes(iteration)) return CANCELLED_REASON;
  return iteration.judgement?.reason ?? iteration.agent?.reason ?? '';
}

export function formatIterationStatus(status: IterationStatus): string {
  const terms: Partial<Record<IterationStatus, string>> = { ...TASK_TERMS, unjudged: 'not judged' };
  return terms[status] ?? status;
}
