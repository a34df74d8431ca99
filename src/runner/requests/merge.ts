// The `merge` request.
import { completeMergedRun } from '../../delivery/merge/merge';
import { isKind, listRunTree, type RunContext } from '../../run-context/context';
import { listOpenMembers } from '../../run-context/group';
import { formatRunLabel, isClosed, listExternalWrites } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { formatExternalWriteWarning } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import { refreshPlans } from '../../workflows/interventions/refresh-plans';
import { createPartialMerge, findPendingPartialMerge } from '../../workflows/milestone/partial-merge';
import { requireNotUnderRalph } from '../../workflows/phase/plan-runs';
import type { Runner } from '../core/runner';
import { handleUndecidedRequest, requireAllowed } from './pipeline';

/** While phases remain, Merge on a milestone means those that are ready. */
async function selectRunToMerge(ctx: RunContext, request: RequestOf<'merge'>): Promise<RunContext> {
  if (!isKind(ctx, 'milestone') || isClosed(ctx.run)) return ctx;
  const pending = await findPendingPartialMerge(ctx);
  if (pending || !listOpenMembers(ctx).length) return pending ?? ctx;
  await requireAllowed(ctx, 'merge');
  if ((request.strategy ?? ctx.config.merge.strategy) !== 'merge')
    throw new RalphError(
      'refused',
      'Later phases are built on these commits, so an early merge cannot rewrite them. Use --strategy merge, or let the milestone finish.',
    );
  return createPartialMerge(ctx, request.allowUnreviewed);
}

async function startMerge(runner: Runner, ctx: RunContext, request: RequestOf<'merge'>): Promise<string[]> {
  const { strategy, allowUnverified, allowUnreviewed } = request;
  const { id } = ctx.run;
  await refreshPlans(ctx);
  const { run } = ctx;
  if (run.state === 'merged') return [await completeMergedRun(ctx)];
  if (run.merge.wanted !== 'no' && (runner.isExecuting(id) || findOpenGate(run)?.kind === 'conflict')) return [];
  await requireAllowed(ctx, 'merge');
  requireNotUnderRalph(ctx);
  ctx.record({ type: 'merge-wanted', wanted: 'now', strategy, allowUnverified, allowUnreviewed });
  runner.launch(id);
  const externalWrites = listExternalWrites(listRunTree(ctx));
  return externalWrites.length ? [formatExternalWriteWarning(externalWrites)] : [];
}

export async function handleMerge(runner: Runner, request: RequestOf<'merge'>): Promise<Reply> {
  let followedRunId = request.run;
  const { messages } = await handleUndecidedRequest(runner, request.run, 'merge', async (ctx) => {
    const merging = await selectRunToMerge(ctx, request);
    followedRunId = merging.run.id;
    const mergeMessages = await startMerge(runner, merging, request);
    if (merging === ctx) return mergeMessages;
    return [
      `Merging ${formatRunLabel(merging.run)} early, as the run ${followedRunId}. The milestone keeps the rest.`,
      ...mergeMessages,
    ];
  });
  return { runs: [followedRunId], messages };
}
