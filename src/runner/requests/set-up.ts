// The `set-up` request: installs what an idle run's application needs, in its worktree.
import { isDeepStrictEqual } from 'node:util';
import type { RunContext } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import { isClosed } from '../../runs/model/queries';
import type { Reply } from '../../runs/policy/requests';
import { requireSandbox } from '../../sandbox/sandbox';
import { ensureSetUp } from '../../verification/setup-commands';
import type { Runner } from '../core/runner';
import { handleRequest } from './pipeline';

export function handleSetUp(runner: Runner, id: string, signal: AbortSignal): Promise<Reply> {
  return handleRequest(runner, id, 'set-up', async (idleContext) => {
    // An idle run's own signal never aborts.
    const ctx = Object.create(idleContext, { signal: { value: signal } }) as RunContext;
    const { run, config } = ctx;
    if (config.agent.sandbox) await requireSandbox(run.origin.checkout);
    const { setup } = config.worktree;
    if (!isDeepStrictEqual(setup, run.spec.setup)) ctx.record({ type: 'specified', spec: { ...run.spec, setup } });
    if (!run.pendingMerge && !run.midJob && !isClosed(run)) await checkOutRunBranch(ctx);
    await ensureSetUp(ctx);
  });
}
