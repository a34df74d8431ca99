// Handles work that needs the user's judgement: a gate now, or one more attempt and then a review item.
import { loadFingerprints } from '../planning/overlay/fingerprints';
import { openGate, type RunReader, type RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Judgement, QuestionSpec } from '../runs/model/events';
import type { Iteration } from '../runs/model/model';
import { QUESTIONS } from '../runs/model/questions';
import { formatList, toSingleLine } from '../util/format';
import { buildCorrectionQuestion } from '../verification/corrections';
import { listJobAttempts } from './agent';
import { prependAgentReason } from './agent-report';
import { shouldDeferReview } from './raise-review-items';
import { computeWorkRevision, dropWork } from './unaccepted-work';

/** Under `review: later`, whether an earlier attempt at this job was already held. */
export function wasHeldBefore(ctx: RunReader, { job, number }: Iteration): boolean {
  return (
    shouldDeferReview(ctx) &&
    listJobAttempts(ctx.run, job).some((attempt) => attempt.number < number && attempt.judgement?.verdict === 'held')
  );
}

/**
 * Lists the findings that the user has approved. On the exact tree that they reviewed, all `findings` count, since a
 * later release may reword them.
 */
export function listWaivedFindings(ctx: RunReader, tree: string, findings: string[]): string[] {
  const { answer, waived } = ctx.run;
  const approvedRevision = answer?.approved && answer.question.kind === 'held' && answer.question.revision;
  return approvedRevision === computeWorkRevision(ctx, tree) ? [...waived, ...findings] : waived;
}

/** Passing work is not verified while any part of it awaits the user's approval. */
export function applyPendingApprovals(ctx: RunReader, judgement: Judgement): Judgement {
  const { verdict, correction, kept } = judgement;
  if (verdict === 'failed' || verdict === 'held') return judgement;
  if (correction?.pending) {
    const reason = `\`${toSingleLine(correction.original, 120)}\` fails, and may be wrong: ${toSingleLine(correction.why)}. \`${toSingleLine(correction.proposed, 120)}\` is proposed in its place.`;
    return { ...judgement, verdict: shouldDeferReview(ctx) ? 'unverified' : 'held', reason };
  }
  return kept
    ? { ...judgement, verdict: 'unverified', reason: `Kept for the review: ${formatList(kept, 3)}.` }
    : judgement;
}

/** Opens the gate for held work, or drops the work where a fresh agent is to try first. */
export async function holdWork(
  ctx: RunWriter,
  attempt: Iteration,
  { judgement, canDefer }: { judgement: Judgement; canDefer: boolean },
  saved: Pick<QuestionSpec, 'revision' | 'diff'>,
): Promise<void> {
  const { findings, correction, reason } = judgement;
  const task = attempt.task ?? undefined;
  if (correction?.pending && findings.every((finding) => ctx.run.waived.includes(finding))) {
    openGate(ctx, { ...buildCorrectionQuestion(correction), ...saved, task, reason: QUESTIONS.check.answers });
  }
  if (!canDefer || !shouldDeferReview(ctx) || wasHeldBefore(ctx, attempt)) {
    openGate(ctx, {
      kind: 'held',
      title: `Flagged: ${reason}`,
      reason: prependAgentReason(attempt, QUESTIONS.held.answers),
      task,
      findings,
      ...saved,
    });
  }
  await dropWork(ctx, loadFingerprints(getWorkspace(ctx), attempt.job));
  ctx.record({ type: 'sent-back' });
}
