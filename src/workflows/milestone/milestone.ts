// Runs a whole milestone: phases start by the roadmap's dependencies, and each is merged into one integration branch.
import { refreshPlanningSnapshot } from '../../delivery/merge/branch-planning';
import { getRoadmapDirectory } from '../../planning/run-plans';
import { getRoadmapPath } from '../../plans/formats/gsd/paths';
import {
  listOpenPhases,
  readRoadmap,
  type Roadmap,
  type RoadmapPhase,
} from '../../plans/formats/gsd/roadmap/read-roadmap';
import { compareText, getPhaseSortKey, normalizeId } from '../../plans/model/names';
import type { RunContext } from '../../run-context/context';
import { detachGroupWorktree, executeMembers, listOpenMembers } from '../../run-context/group';
import { Halt, type Outcome } from '../../run-context/halt';
import type { MilestoneRun, PhaseRun, Run } from '../../runs/model/model';
import { formatRunLabel, isClosed } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { filterPartialMerges, listChildIds, listChildRuns } from '../../runs/model/tree';
import { tryOrNull } from '../../util/errors';
import { formatList } from '../../util/format';
import { RunFactory } from '../worktree/run-factory';

/**
 * Adds a child run to the milestone for each of `phases`. A phase's existing run keeps its progress, unless it was
 * discarded.
 */
export function addPhaseRuns(ctx: RunContext<MilestoneRun>, factory: RunFactory, phases: RoadmapPhase[]): void {
  const existingMembers = listChildRuns(ctx.run, ctx.services.getRun).filter(({ state }) => state !== 'discarded');
  const added = phases
    .filter(({ number }) => !findPhaseRun(existingMembers, number))
    .map((phase) => factory.ensurePhaseRun(phase));
  for (const member of added) {
    member.record({ type: 'joined', parent: ctx.run.id });
    if (member.run.merge.wanted !== 'no') member.record({ type: 'merge-wanted', wanted: 'no', allowUnverified: false });
    if (!ctx.services.isExecuting(member.run.id) && !findOpenGate(member.run))
      member.record({ type: 'state', state: 'queued', reason: '' });
  }
  const getSortKey = (run: Run): string => getPhaseSortKey(run.phase?.number ?? '');
  const members = [...existingMembers, ...added.map(({ run }) => run)].sort((a, b) =>
    compareText(getSortKey(a), getSortKey(b)),
  );
  if (added.length || members.length < ctx.run.children.length)
    ctx.record({ type: 'enlisted', runs: members.map(({ id }) => id) });
}

export function findPhaseRun(members: Run[], number: string): Run | undefined {
  return members.find(({ phase }) => phase && normalizeId(phase.number) === normalizeId(number));
}

/** Includes phases that were merged early. */
function listMilestonePhases(milestone: Run, services: RunContext['services']): Run[] {
  return [milestone, ...filterPartialMerges(milestone, services.listRuns())].flatMap((group) =>
    listChildRuns(group, services.getRun),
  );
}

/** The roadmap and the plans may have changed since the phase was added, so it begins with a new snapshot. */
export async function requirePhaseInRoadmap(ctx: RunContext<PhaseRun>): Promise<void> {
  const { run, services } = ctx;
  const group = run.parent && !run.base ? services.getRun(run.parent) : null;
  if (group?.kind !== 'milestone') return;
  const planning = await refreshPlanningSnapshot(services, run.origin);
  // An unreadable roadmap may be in the middle of an edit.
  const roadmap = tryOrNull(() => planning.readRoadmap(group.milestone.root));
  if (!roadmap) return;
  const roadmapPhase = roadmap.phases.find(({ number }) => findPhaseRun([run], number));
  if (!roadmapPhase) {
    const remediation = 'Put it back and resume, or discard it and run the milestone again.';
    throw new Halt(
      'stuck',
      `Phase ${run.phase.number} is no longer in ${getRoadmapPath(roadmap.root)}. ${remediation}`,
      'blocked',
    );
  }
  const members = listMilestonePhases(group, services);
  const outside = roadmap.phases.filter(
    ({ number, done }) => !done && roadmapPhase.dependsOn.includes(number) && !findPhaseRun(members, number),
  );
  const [unmetPhase] = outside.length ? listOpenPhases({ ...roadmap, phases: outside }, planning.readPlans()) : [];
  if (!unmetPhase) return;
  const remediation = 'Run the milestone again to add it, or correct the "Depends on" line and resume.';
  throw new Halt(
    'stuck',
    `Phase ${roadmapPhase.number} depends on phase ${unmetPhase.number}, which is neither finished nor part of this run. ${remediation}`,
    'blocked',
  );
}

/** Explains why the dependants of phase `number` cannot build on it although it is merged. */
function describeSkippedPlans({ run, services }: RunContext<MilestoneRun>, number: string): string[] {
  const phase = findPhaseRun(listMilestonePhases(run, services), number);
  const skipped =
    phase?.phase && phase.integrated ? phase.skipped.map(services.getRun).filter((plan) => !isClosed(plan)) : [];
  const toComplete =
    phase?.state === 'merged'
      ? 'Run that phase again and merge it, then resume; or discard what was skipped'
      : 'Resume what was skipped, or discard it';
  const remediation = `${toComplete} to continue without it: ${formatList(skipped.map(({ id }) => id))}.`;
  return skipped.length ? [`Phase ${number} lacks ${formatList(skipped.map(formatRunLabel))}. ${remediation}`] : [];
}

/** Starts the phases that are ready. Returns the reasons for blocked phases that no executing run will unblock. */
function startReadyPhases(ctx: RunContext<MilestoneRun>, { phases }: Roadmap): string[] {
  const { services } = ctx;
  const members = listChildRuns(ctx.run, services.getRun);
  const isIdle = ({ id, state }: Run): boolean => state === 'queued' && !services.isExecuting(id);
  return members.filter(isIdle).flatMap((member) => {
    const dependencies = phases.find(({ number }) => findPhaseRun([member], number))?.dependsOn ?? [];
    const skippedMessages = dependencies.flatMap((number) => describeSkippedPlans(ctx, number));
    const unmet = dependencies.filter(
      (number) => findPhaseRun(members, number)?.integrated === false || describeSkippedPlans(ctx, number).length,
    );
    const reason = unmet.length
      ? [`Waits for phase ${formatList(unmet)}.`, ...skippedMessages].join(' ')
      : 'Waits for a free slot.';
    const executing = members.filter(({ id, integrated }) => !integrated && services.isExecuting(id));
    if (!unmet.length && executing.length < ctx.config.loop.maxParallel) services.launch(member.id);
    else if (member.reason !== reason)
      services.getContext(member.id).record({ type: 'state', state: 'queued', reason });
    return skippedMessages.map((message) => `${formatRunLabel(member)} is blocked. ${message}`);
  });
}

export async function runMilestone(ctx: RunContext<MilestoneRun>): Promise<Outcome | void> {
  // Otherwise its phases would merge from, or be merged into, a branch on which the work that they depend on is
  // reverted.
  const partialMerge = filterPartialMerges(ctx.run, ctx.services.listRuns()).find(
    (candidate) => candidate.state !== 'merged' && listChildIds(candidate).length,
  );
  if (partialMerge) {
    const reason = `The rest is built on ${formatRunLabel(partialMerge)}, which is not on ${partialMerge.origin.branch}. Merge that (${partialMerge.id}), then resume.`;
    return { state: 'stuck', reason, code: 'blocked' };
  }
  if (!listOpenMembers(ctx).length) return;
  const roadmap = readRoadmap(getRoadmapDirectory(ctx), ctx.run.milestone.root);
  await detachGroupWorktree(ctx);
  let blockedMessages: string[] = [];
  const halted = await executeMembers(ctx, () => void (blockedMessages = startReadyPhases(ctx, roadmap)));
  if (!halted || !blockedMessages.length) return halted ?? undefined;
  const code = halted.code ?? (halted.state === 'stuck' ? 'blocked' : undefined);
  return { ...halted, code, reason: [halted.reason, ...blockedMessages].join('\n') };
}
