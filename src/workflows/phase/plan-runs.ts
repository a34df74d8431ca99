// Selects the plans that a phase run includes.
import { isDeepStrictEqual } from 'node:util';
import type { Phase } from '../../plans/model/types';
import type { RunContext, RunReader } from '../../run-context/context';
import type { PhaseRun, RunSummary } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { RalphError } from '../../util/errors';
import { readRalphProgress } from '../../worktrees/ralph-progress';
import type { RunFactory } from '../worktree/run-factory';

export function requireNotUnderRalph({ run }: RunReader): void {
  if (run.state !== 'ready' || !readRalphProgress(getProjectDirectory(run))?.busy) return;
  const remediation = 'Wait for it to end. If it has crashed, delete .ralph/status.json there.';
  throw new RalphError(
    'refused',
    `The ralph CLI is at work on ${formatRunLabel(run)} in ${run.worktree}. ${remediation}`,
  );
}

/** Throws `refused` if the plan's run belongs to a group other than `groupId`, which has its work. */
export function requireNoOtherGroup(run: RunSummary, groupId: string | null): void {
  if (!run.parent || run.parent === groupId) return;
  throw new RalphError(
    'refused',
    `${formatRunLabel(run)} belongs to the run ${run.parent}, which is not merged. Merge or discard that first.`,
  );
}

/** Adds a child run for every unfinished plan of `phase`. A plan's existing run keeps its progress. */
export function addPlanRuns(
  ctx: RunContext<PhaseRun>,
  factory: RunFactory,
  phase: Pick<Phase, 'plans'>,
  { keepDiscarded = false } = {},
): void {
  const { services } = ctx;
  const existingMembers = ctx.run.children.map((id) => services.getContext(id));
  const members = phase.plans.flatMap((plan) => {
    const member = existingMembers.find(({ run }) => run.plan?.path === plan.path);
    if (member?.run.integrated || (member && services.isExecuting(member.run.id))) return member;
    if (ctx.run.skipped.some((id) => services.getRun(id).plan?.path === plan.path)) return [];
    if (plan.done || plan.leftOutOfPhase) return [];
    return keepDiscarded && member?.run.state === 'discarded' ? member : factory.ensurePlanRun(plan);
  });
  members.forEach(requireNotUnderRalph);
  for (const { run } of members)
    if (run.parent && services.getRun(run.parent).phase?.queue) requireNoOtherGroup(run, ctx.run.id);
  for (const member of members.filter(({ run }) => run.parent === null)) {
    member.record({ type: 'joined', parent: ctx.run.id });
    for (const { text } of ctx.run.notes.filter(({ iteration }) => iteration === null))
      member.record({ type: 'steered', text });
    if (member.run.merge.wanted !== 'no') member.record({ type: 'merge-wanted', wanted: 'no', allowUnverified: false });
    if (['ready', 'stopped', 'done'].includes(member.run.state))
      member.record({ type: 'state', state: 'queued', reason: '' });
  }
  const runs = members.map(({ run }) => run.id);
  for (const dropped of existingMembers.filter(({ run }) => !runs.includes(run.id))) {
    if (dropped.run.integrated) runs.push(dropped.run.id);
    else dropped.record({ type: 'state', state: 'stopped', reason: 'Its plan is missing, or was finished elsewhere.' });
  }
  if (!isDeepStrictEqual(runs, ctx.run.children)) ctx.record({ type: 'enlisted', runs });
}
