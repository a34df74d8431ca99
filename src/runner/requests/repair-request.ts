// The steps that requests for a repair of finished work share.
import type { RunEvent } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { findBranchOwner } from '../../runs/model/review-items';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import type { Runner } from '../core/runner';
import { handleRequest, launchForFeedback } from './pipeline';

/**
 * Records the result of `buildEvent` on the run whose branch has the latest version of the work, and launches that run.
 * The reply names it.
 */
export async function handleRepairRequest(
  runner: Runner,
  request: RequestOf<'request-changes' | 'add-tests'>,
  buildEvent: (branchOwner: Run) => Promise<RunEvent> | RunEvent,
): Promise<Reply> {
  const getOwnerId = (): string => findBranchOwner(runner.getRun(request.run), runner.getRun).id;
  const { messages } = await handleRequest(runner, request.run, request.type, async () => {
    const owner = runner.getContext(getOwnerId());
    owner.record(await buildEvent(owner.run));
    return launchForFeedback(runner, owner.run)
      ? []
      : [`The request is saved. Its repair starts when ${formatRunLabel(owner.run)} continues.`];
  });
  return { runs: [getOwnerId()], messages };
}
