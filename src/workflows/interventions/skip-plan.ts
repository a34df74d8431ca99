// Removes a stuck plan from its phase, and restores it on resume.
import { loadRunPlans } from '../../planning/run-plans';
import type { Plan } from '../../plans/model/types';
import { recordNotice, type RunContext, type RunReader } from '../../run-context/context';
import type { PlanRun, Run, RunSummary } from '../../runs/model/model';
import { formatRunLabel, isClosed, wasStuck } from '../../runs/model/queries';
import { findRootRun, findSourceMilestone, isGroup, listChildRuns } from '../../runs/model/tree';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';

/** Lists the plan's run and the runs in its group that depend on it, transitively. */
function listRunWithDependants(ctx: RunReader<PlanRun>, siblings: Run[], plans: Plan[]): Run[] {
  const collected = new Set<Run>([ctx.run]);
  for (const { plan } of collected) {
    const dependants = plans.filter(({ dependencies }) => dependencies.includes(plan?.path ?? ''));
    for (const run of siblings)
      if (!run.integrated && dependants.some(({ path }) => path === run.plan?.path)) collected.add(run);
  }
  return [...collected];
}

/** Removes the runs with `ids` from `group`. Their branches and worktrees are kept. */
export function removeFromGroup(
  group: RunContext,
  ids: string[],
  reason: string,
  { skipped }: { skipped: boolean },
): void {
  if (!isGroup(group.run)) return;
  const runs = group.run.children.filter((id) => !ids.includes(id));
  group.record({ type: 'enlisted', runs, skipped: [...group.run.skipped, ...(skipped ? ids : [])] });
  for (const member of ids.map((id) => group.services.getContext(id))) {
    member.record({ type: 'left' });
    member.record({ type: 'state', state: 'stopped', reason, code: wasStuck(member.run) ? 'was-stuck' : undefined });
  }
}

export function skipPlan(ctx: RunContext<PlanRun>, groupId: string): string {
  const plans = loadRunPlans(ctx);
  const { run, services } = ctx;
  const group = services.getContext(groupId);
  const skippedRuns = listRunWithDependants(ctx, listChildRuns(group.run, services.getRun), plans);
  const busy = skippedRuns.find(({ id }) => services.isExecuting(id));
  if (busy) throw new RalphError('refused', `${formatRunLabel(busy)} depends on it, and is running. Stop that first.`);
  const reason = `Skipped: ${formatRunLabel(group.run)} continues without it. Resume it to bring it back.`;
  removeFromGroup(
    group,
    skippedRuns.map(({ id }) => id),
    reason,
    { skipped: true },
  );
  const dependants =
    skippedRuns.length > 1
      ? `, and with it what depends on it: ${formatList(skippedRuns.slice(1).map(formatRunLabel))}`
      : '';
  return `${formatRunLabel(run)} is left out${dependants}. Its work stays on ${run.branch}.`;
}

function formatStandaloneNotice({ run, services }: RunContext, phase: RunSummary, root: Run): string {
  const fullMilestone = findSourceMilestone(root, services.getRun);
  return [
    `${formatRunLabel(run)} continues alone, since ${formatRunLabel(phase)} is merged or being merged.`,
    phase.phase?.queue ? 'Merge it after the queue.' : 'Merge it after the phase, and run the phase to verify it.',
    ...(fullMilestone !== root && !isClosed(fullMilestone) ? ['Then resume the milestone.'] : []),
  ].join(' ');
}

/** A skipped plan was built on its group's work, so it rejoins the group unless that is already merged. */
export function restoreGroupMembership(ctx: RunContext): void {
  const { run, services } = ctx;
  const group = services
    .listRuns()
    .filter(isGroup)
    .find(({ skipped }) => skipped.includes(run.id));
  if (run.parent || !group || isClosed(run) || group.state === 'discarded') return;
  // A phase that is merged into its milestone is reopened, unless the milestone is being merged into the user's branch.
  const root = findRootRun(services.getRun(group.id), services.getRun);
  if (group.state === 'merged' || (group.integrated && (root.pendingMerge || root.milestone?.part)))
    return recordNotice(ctx, formatStandaloneNotice(ctx, group, root));
  if (group.integrated) services.getContext(group.id).record({ type: 'reopened' });
  const skipped = group.skipped.filter((id) => id !== run.id);
  ctx.record({ type: 'joined', parent: group.id });
  services.getContext(group.id).record({ type: 'enlisted', runs: [...group.children, run.id], skipped });
}
