// Resumes a run from any state.
import { listRunTree, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { Halt, type Outcome } from '../../run-context/halt';
import { HALTED, wasStuck } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { isGroup, listCurrentAndFormerChildIds, listDescendantRuns } from '../../runs/model/tree';
import type { Reply } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { beginRun } from '../../workflows/advance';
import { refreshPlans } from '../../workflows/interventions/refresh-plans';
import { restartDiscardedMembers } from '../../workflows/interventions/restart-discarded';
import { restoreGroupMembership } from '../../workflows/interventions/skip-plan';
import { requireNotUnderRalph } from '../../workflows/phase/plan-runs';
import { prepareWorktree } from '../../workflows/worktree/prepare-worktree';
import { type Runner, STOPPED, type Workflow } from '../core/runner';
import { handleRequest } from './pipeline';
import { requireSandboxToResume } from './sandbox';
import { requireStartableRun } from './start-target';

/**
 * Creates the worktree, then continues with `next`. Resolves once it is created; a new run whose worktree fails is
 * deleted.
 */
export async function prepareWorktreeAndRun(
  runner: Runner,
  { run }: RunReader,
  signal: AbortSignal,
  next: Workflow,
): Promise<void> {
  const cancel = (): void => void runner.interrupt(run.id, new Halt('stopped', STOPPED));
  signal.addEventListener('abort', cancel);
  const failure = await new Promise((resolve) => {
    const prepareAndContinue = async (ctx: RunContext): Promise<Outcome> => {
      ctx.record({ type: 'state', state: 'queued', reason: 'Making the worktree.' });
      await prepareWorktree(ctx);
      resolve(null);
      return next(ctx);
    };
    void runner.execute(run.id, prepareAndContinue).then(resolve);
  });
  signal.removeEventListener('abort', cancel);
  if (!failure) return;
  // A group keeps reading the journal of any run that was ever its member.
  const wasGroupMember = runner.listRuns().some((group) => listCurrentAndFormerChildIds(group).includes(run.id));
  if (!run.base && !wasGroupMember) runner.recorder.discard(run.id);
  if (failure instanceof Halt) throw new RalphError('cancelled', 'Stopped before the worktree was ready.');
  throw failure as Error;
}

export function startPreparedRun(ctx: RunContext): Promise<Outcome> {
  return beginRun(ctx, { prepared: true });
}

/** Makes a halted run eligible again. A stuck one gets fresh attempts. */
function reopenRun(ctx: RunWriter): void {
  const { state, parent } = ctx.run;
  const stuck = wasStuck(ctx.run);
  if (stuck) ctx.record({ type: 'started', maxIterations: ctx.config.loop.maxIterations, freshAttempts: true });
  // A group that waits for one member's gate may have other members that can continue.
  const waitsForMember = isGroup(ctx.run) && state === 'waiting' && !findOpenGate(ctx.run);
  if (parent && (state === 'ready' || HALTED.includes(state) || waitsForMember))
    ctx.record({ type: 'state', state: 'queued', reason: '' });
}

/** Launches a run from its current state. A member is launched through its group. */
export async function resumeRun(runner: Runner, ctx: RunContext, signal: AbortSignal): Promise<void> {
  restoreGroupMembership(ctx);
  await restartDiscardedMembers(ctx);
  await refreshPlans(ctx, { toWork: true });
  const { run } = ctx;
  if (run.state === 'merged' || (run.state === 'waiting' && findOpenGate(run))) return;
  for (const { id, state } of listDescendantRuns(run, runner.getRun)) {
    // A crash grants no fresh attempts.
    if (!runner.isExecuting(id) && (run.state !== 'interrupted' || state !== 'stuck')) reopenRun(runner.getContext(id));
  }
  if (runner.isExecuting(run.id)) return runner.launch(run.id);
  requireNotUnderRalph(ctx);
  reopenRun(ctx);
  if (run.parent) return runner.launchThroughGroups(run.parent);
  return run.hasWorktree ? runner.launch(run.id) : prepareWorktreeAndRun(runner, ctx, signal, startPreparedRun);
}

export function handleResume(runner: Runner, id: string, signal: AbortSignal): Promise<Reply> {
  return handleRequest(runner, id, 'resume', async (ctx) => {
    await requireSandboxToResume(runner, id);
    if (listRunTree(ctx).some((run) => run.state === 'limited')) runner.slots.endLimit();
    requireStartableRun(runner, ctx);
    return resumeRun(runner, ctx, signal);
  });
}
