// Runs a whole phase: plans in parallel, each merged into the integration branch, then the phase's verification.
import { runWithMergePrefetch } from '../../delivery/merge/merge-prefetch';
import { loadRunPlans } from '../../planning/run-plans';
import { formatPlanErrors } from '../../planning/run-spec';
import type { Plan } from '../../plans/model/types';
import { listRunTree, REMOTE_CODE, type RunContext, type RunReader } from '../../run-context/context';
import { checkOutRunBranch, detachGroupWorktree, executeMembers, listOpenMembers } from '../../run-context/group';
import type { Outcome } from '../../run-context/halt';
import type { PhaseRun, Run } from '../../runs/model/model';
import { getOriginDirectory } from '../../runs/model/paths';
import { getRunNoun } from '../../runs/model/queries';
import { ensureSetUp } from '../../verification/setup-commands';
import { ensureAcceptanceTests } from '../review/acceptance-tests';
import { syncCriteria } from '../review/criteria';
import { mergeOriginIfNeeded } from '../worktree/merge-origin';
import { removeIdleWorktrees } from '../worktree/worktree-pool';
import { ensurePlans } from './planning';
import { reviseStuckPlans } from './replanning';
import { listUnmetDependencies, type Member, schedulePlans } from './schedule';
import { hasChangedSinceGaps, verifyPhase } from './verification';

const isAwaitingMerge = (run: Run): boolean => run.kind === 'plan' && run.summarised;

function listCandidates({ run, services }: RunContext<PhaseRun>, plans: Plan[]): Member[] {
  return run.children.flatMap((runId) => {
    const child = services.getRun(runId);
    const plan = plans.find(({ path }) => path === child.plan?.path);
    const { state, integrated } = child;
    return plan
      ? {
          runId,
          plan,
          queued: state === 'queued',
          running: services.isExecuting(runId) || child.code === REMOTE_CODE,
          merging: isAwaitingMerge(child),
          integrated,
        }
      : [];
  });
}

/** Returns why a plan can never start in this phase run, or an empty string if it can. */
function describeBlocker(
  ctx: RunReader<PhaseRun>,
  member: Member | undefined,
  members: Member[],
  plans: Plan[],
): string {
  if (!member)
    return `Its plan is no longer in ${getOriginDirectory(ctx.run.origin)}. Restore it, or run the ${getRunNoun(ctx.run)} again without it.`;
  const outside = listUnmetDependencies(member.plan, plans, members).filter(
    (other) => !members.some(({ plan }) => plan === other),
  );
  return (
    formatPlanErrors(member.plan) ||
    (outside.length ? `It depends on ${outside.map(({ id }) => id).join(', ')}, which must be finished first.` : '')
  );
}

/** A plan that could only wait for an agent needs no worktree yet. Each phase keeps one slot, or it would seem to have halted. */
function countAvailableSlots(ctx: RunContext<PhaseRun>): number {
  const otherPhaseRuns = listRunTree(ctx).filter(
    (run) => run.plan && run.parent !== ctx.run.id && ctx.services.isExecuting(run.id) && !isAwaitingMerge(run),
  );
  return Math.max(1, ctx.config.loop.maxParallel - otherPhaseRuns.length);
}

/** In a queue, each member also depends on the one before it. A skipped plan is no longer a member. */
function addQueueOrder({ run, services }: RunReader<PhaseRun>, plans: Plan[]): Plan[] {
  const paths = run.phase.queue ? run.children.flatMap((id) => services.getRun(id).plan?.path ?? []) : [];
  return plans.map((plan) => {
    const previousPath = paths[paths.indexOf(plan.path) - 1];
    return previousPath ? { ...plan, dependencies: [...plan.dependencies, previousPath] } : plan;
  });
}

function startReadyPlans(ctx: RunContext<PhaseRun>, plans: Plan[]): void {
  const { services } = ctx;
  const candidates = listCandidates(ctx, plans);
  for (const child of ctx.run.children.map((id) => services.getContext(id))) {
    const { id, state } = child.run;
    const waiting = state === 'queued' && !isAwaitingMerge(child.run) && !services.isExecuting(id);
    const reason =
      waiting &&
      describeBlocker(
        ctx,
        candidates.find(({ runId }) => runId === id),
        candidates,
        plans,
      );
    if (reason) child.record({ type: 'state', state: 'stuck', reason, code: 'blocked' });
  }
  const { start, waits } = schedulePlans(listCandidates(ctx, plans), plans, countAvailableSlots(ctx));
  for (const id of start) services.launch(id);
  for (const [id, reason] of waits) {
    const child = services.getContext(id);
    if (child.run.reason !== reason) child.record({ type: 'state', state: 'queued', reason });
  }
}

async function runPlans(ctx: RunContext<PhaseRun>): Promise<Outcome | null> {
  if (!listOpenMembers(ctx).length) return null;
  await ensureAcceptanceTests(ctx);
  await detachGroupWorktree(ctx);
  const plans = loadRunPlans(ctx);
  await mergeOriginIfNeeded(ctx, plans);
  const halted = await runWithMergePrefetch(ctx, () =>
    executeMembers(ctx, () => startReadyPlans(ctx, addQueueOrder(ctx, plans))),
  );
  return halted && (await reviseStuckPlans(ctx)) ? runPlans(ctx) : halted;
}

export async function runPhase(ctx: RunContext<PhaseRun>): Promise<Outcome | void> {
  if (!ctx.run.verification) syncCriteria(ctx);
  if (ctx.run.parent && !ctx.run.pendingMerge) await ensurePlans(ctx);
  const halted = await runPlans(ctx);
  if (halted) return halted;
  if (ctx.run.verification?.accepted && !hasChangedSinceGaps(ctx.run)) return;
  await checkOutRunBranch(ctx);
  const removal = removeIdleWorktrees(ctx).catch(console.error);
  try {
    await ensureSetUp(ctx);
    // A phase that lacks a plan cannot have met its goal. The run that completes it verifies it. A queue has no goal.
    if (!ctx.run.skipped.length && !ctx.run.phase.queue) await verifyPhase(ctx);
  } finally {
    await removal;
  }
}
