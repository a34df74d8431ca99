// The `rewind` request.
import type { RunContext } from '../../run-context/context';
import type { PlanRun } from '../../runs/model/model';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import { refreshPlans } from '../../workflows/interventions/refresh-plans';
import { rewindRun } from '../../workflows/plan/rewind';
import type { Runner } from '../core/runner';
import { handleRequest, updateGroup } from './pipeline';

export function handleRewind(runner: Runner, { run: id, iteration }: RequestOf<'rewind'>): Promise<Reply> {
  return handleRequest(runner, id, 'rewind', async (ctx) => {
    await rewindRun(ctx as RunContext<PlanRun>, iteration);
    await refreshPlans(ctx);
    updateGroup(runner, ctx.run);
  });
}
