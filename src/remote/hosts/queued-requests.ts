// Requests that are queued for a run on GitHub Actions, for its jobs to execute.
import { randomUUID } from 'node:crypto';
import type { Runner } from '../../runner/core/runner';
import { listNoteRecipients } from '../../runner/requests/add-note';
import { formatRunLabel } from '../../runs/model/queries';
import { redactEvent } from '../../runs/journal/secrets';
import { findOpenGate } from '../../runs/model/questions';
import { requireReviewItems } from '../../runs/model/review-items';
import { flattenRunTree } from '../../runs/model/tree';
import { decideRequest } from '../../runs/policy/decide';
import type { Request } from '../../runs/policy/requests';
import { getRunStateTerm } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import type { QueuedRequest } from '../transfer/manifest';

const QUEUEABLE_REQUESTS = [
  'pause',
  'stop',
  'resume',
  'accept',
  'skip',
  'approve',
  'reject',
  'review',
  'note',
  'request-changes',
  'add-tests',
];

/**
 * Returns an empty list if only the local host can handle `request`. A request that the journal shows to be invalid is
 * refused now, not in the next round.
 */
export function buildQueuedRequests(runner: Runner, request: Request & { run: string }): QueuedRequest[] {
  if (!QUEUEABLE_REQUESTS.includes(request.type)) return [];
  const run = runner.getRun(request.run);
  if (request.type === 'approve' || request.type === 'reject') {
    const gates = flattenRunTree(run, runner.getRun).flatMap(
      (member) => (member.state === 'waiting' && findOpenGate(member)) || [],
    );
    if (!gates[0])
      throw new RalphError(
        'no-gate',
        `${formatRunLabel(run)} is not waiting for an answer: it is ${getRunStateTerm(run)}.`,
      );
    if (!gates.some(({ revision }) => revision === request.revision))
      throw new RalphError(
        'stale-revision',
        `The gate now shows revision ${gates[0].revision}: review that, then answer again.`,
      );
  }
  if (request.type === 'review') requireReviewItems(run, runner.getRun, request.item);
  if (request.type === 'request-changes' || request.type === 'add-tests') {
    const refusal = decideRequest(request.type, { run, find: runner.getRun });
    if (refusal) throw new RalphError('refused', refusal);
  }
  // Each plan's job receives its note, without waiting for the next round.
  const requests =
    request.type === 'note' ? listNoteRecipients(runner, run).map(({ id }) => ({ ...request, run: id })) : [request];
  return requests.map((queuedRequest) => ({ id: randomUUID(), request: redactEvent(queuedRequest) }));
}
