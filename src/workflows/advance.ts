// Advances a run as far as possible. All state comes from the journal, so a first start, a resume, an answered gate and
// crash recovery are the same call.
import { deliverRun } from '../delivery/deliver';
import { declineMerge } from '../delivery/merge/merge';
import { raiseItems } from '../jobs/raise-review-items';
import { recheckTasks } from '../jobs/recheck';
import { relocateSurvivors } from '../mutation/survivors';
import { dropBlankLearnings } from '../planning/planning-files';
import { endCondition, isKind, recordNotice, reportCondition, type RunContext } from '../run-context/context';
import type { Outcome } from '../run-context/halt';
import { toSingleLine } from '../util/format';
import { recordExternalWrites } from '../verification/external-writes';
import { describePlanDrift } from './interventions/refresh-plans';
import { requirePhaseInRoadmap, runMilestone } from './milestone/milestone';
import { runPhase } from './phase/phase';
import { runPlan } from './plan/loop';
import { syncComments } from './prp/comments';
import { runPrp } from './prp/prp';
import { reassessCriteria } from './review/assessment';
import { repairChangeRequests } from './review/change-requests';
import { resolveCorrections } from './review/corrected-checks';
import { repairIssues } from './review/issues';
import { repairTestRequests, testRepairedLines } from './review/mutation';
import { prepareReviewWorktree } from './review/prepare-review';
import { prepareWorktree } from './worktree/prepare-worktree';
import { removeIdleWorktrees } from './worktree/worktree-pool';

/** Resolves to undefined once the work is finished and ready for delivery. */
async function runWorkflow(ctx: RunContext): Promise<Outcome | void> {
  try {
    if (isKind(ctx, 'plan')) return await runPlan(ctx);
    if (isKind(ctx, 'phase')) return await runPhase(ctx);
    if (isKind(ctx, 'milestone')) return await runMilestone(ctx);
    if (isKind(ctx, 'prp')) return await runPrp(ctx);
  } finally {
    if (isKind(ctx, 'plan')) await dropBlankLearnings(ctx);
    await recordExternalWrites(ctx);
  }
}

/** Handles review feedback on the work in this run's branch, and raises the remaining review items. */
async function processReview(ctx: RunContext, { finished }: { finished: boolean }): Promise<void> {
  // The worktree holds a pending merge. New feedback is handled once that merge completes or is dropped.
  if (ctx.run.pendingMerge?.fault) return;
  await repairIssues(ctx);
  await repairChangeRequests(ctx);
  await repairTestRequests(ctx);
  await resolveCorrections(ctx);
  // A later phase, a repair or a manual commit may have changed the tree since the tasks were last checked.
  if (finished && ctx.run.kind !== 'prp') await recheckTasks(ctx);
  await relocateSurvivors(ctx);
  // A halted milestone has finished phases.
  if (finished || ctx.run.milestone) {
    await testRepairedLines(ctx);
    await reassessCriteria(ctx);
  }
  raiseItems(ctx);
  if (!ctx.run.parent) await prepareReviewWorktree(ctx);
}

/**
 * Reports user notes and plan changes that the finished work does not reflect. A changed plan blocks an unattended
 * merge.
 */
async function reportUnappliedInput(ctx: RunContext): Promise<Outcome | void> {
  const { notes, parent, answer, merge } = ctx.run;
  for (const { text } of notes.filter(({ iteration }) => iteration === null))
    recordNotice(ctx, `No agent got your note, as the work was finished first: ${toSingleLine(text)}`, true);
  // Merge has just read the plans, unless it has waited at a gate since.
  const drift = !parent && (merge.wanted !== 'now' || answer) && (await describePlanDrift(ctx));
  if (drift && merge.wanted !== 'no')
    return declineMerge(ctx, 'blocked', `${drift} Resume or merge to apply the change.`);
  if (drift) reportCondition(ctx, 'plan-drift', `${drift} Resume or merge to apply the change.`, true);
  else endCondition(ctx, 'plan-drift');
}

export async function advanceRun(ctx: RunContext, { prepared = false } = {}): Promise<Outcome> {
  // A crash or a resume may restart a run that is already integrated, which needs no worktree to report its outcome.
  if (ctx.run.integrated && ctx.run.released) return deliverRun(ctx, reassessCriteria);
  if (isKind(ctx, 'phase')) await requirePhaseInRoadmap(ctx);
  if (!prepared) await prepareWorktree(ctx);
  try {
    const haltOutcome = await runWorkflow(ctx);
    if (!haltOutcome) await removeIdleWorktrees(ctx);
    await processReview(ctx, { finished: !haltOutcome });
    if (haltOutcome) return haltOutcome;
    return (
      (await reportUnappliedInput(ctx)) ??
      (await (ctx.services.host.delegateRun(ctx, 'landing') ?? deliverRun(ctx, reassessCriteria)))
    );
  } finally {
    // A halted repair or a pull request's round may have moved the branch too.
    if (!ctx.signal.aborted) await relocateSurvivors(ctx);
    // Runs before the halt is recorded, so that a gate's comment exists as soon as the gate is visible.
    if (isKind(ctx, 'prp') && !ctx.signal.aborted) await syncComments(ctx);
  }
}

/** Marks the run as running immediately, then advances it. */
export async function beginRun(ctx: RunContext, options?: { prepared: boolean }): Promise<Outcome> {
  const remoteOutcome = ctx.services.host.delegateRun(ctx, 'work');
  if (remoteOutcome) return remoteOutcome;
  ctx.record({ type: 'started', maxIterations: ctx.config.loop.maxIterations, freshAttempts: false });
  ctx.record({ type: 'state', state: 'running', reason: '' });
  return await advanceRun(ctx, options);
}
