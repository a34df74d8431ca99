// A job whose only output is its agent's final message.
import type { RunContext } from '../run-context/context';
import { formatList } from '../util/format';
import { type Assignment, ensureAttempt, wasAccepted } from './agent';
import { parseAgentClaim } from './agent-report';
import { revertNonDocumentChanges } from './document';

/** Resolves once an agent has answered. Any change that it made is reverted. */
export async function runReadOnlyJob(ctx: RunContext, job: Assignment): Promise<void> {
  const { key } = job;
  const assignment = { ...job, agent: { readOnly: true } };
  while (!wasAccepted(ctx.run, key)) {
    const attempt = await ensureAttempt(ctx, assignment);
    const { failure, stuckReason } = parseAgentClaim(attempt);
    const { files, snapshot } = await revertNonDocumentChanges(ctx, []);
    const messages = snapshot
      ? [`Backed up and reverted, as the reviewer changes nothing: ${formatList(files, 10)}`]
      : [];
    const errorMessage = failure ?? stuckReason;
    const judged = {
      type: 'judged' as const,
      iteration: attempt.number,
      checks: [],
      findings: [],
      files: [],
      remarks: messages,
      snapshot,
    };
    ctx.record(
      errorMessage === null
        ? { ...judged, verdict: 'verified', reason: 'Read the change.', commit: ctx.run.head }
        : { ...judged, verdict: 'failed', reason: errorMessage },
    );
  }
}
