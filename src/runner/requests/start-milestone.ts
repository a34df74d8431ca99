import { getRoadmapPath } from '../../plans/formats/gsd/paths';
import { filterPhasesInRange } from '../../plans/formats/gsd/roadmap/phase-dependencies';
import {
  listOpenPhases,
  listSkippedWorkNotes,
  type Roadmap,
  type RoadmapPhase,
} from '../../plans/formats/gsd/roadmap/read-roadmap';
import { normalizeId } from '../../plans/model/names';
import type { RunContext } from '../../run-context/context';
import type { MilestoneRun } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { listChildRuns } from '../../runs/model/tree';
import type { Reply, RequestOf, TargetRef } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { addPhaseRuns } from '../../workflows/milestone/milestone';
import { findUnmergedRun, RunFactory } from '../../workflows/worktree/run-factory';
import type { Runner } from '../core/runner';
import { startRun } from './start';
import { loadStartSource } from './start-target';

/** The phases to run. It refuses a range that needs an unfinished phase outside it. */
function choosePhases(
  roadmap: Roadmap,
  openPhases: RoadmapPhase[],
  { range }: TargetRef,
  runningPhases: string[],
): RoadmapPhase[] {
  const unknownPhase = range?.find(
    (end) => !roadmap.phases.some(({ number }) => normalizeId(number) === normalizeId(end)),
  );
  if (unknownPhase)
    throw new RalphError(
      'unknown-target',
      `${getRoadmapPath(roadmap.root)} has no phase ${unknownPhase}. It has ${formatList(
        roadmap.phases.map(({ number }) => number),
        20,
      )}.`,
    );
  if (range && !filterPhasesInRange(roadmap.phases, ...range).length)
    throw new RalphError('usage', `${range.join('..')} runs backwards. Name the earlier phase first.`);
  const chosen = range ? filterPhasesInRange(openPhases, ...range) : openPhases;
  for (const phase of chosen) {
    const missingDependency = openPhases.find(
      (other) =>
        phase.dependsOn.includes(other.number) && !chosen.includes(other) && !runningPhases.includes(other.number),
    );
    if (missingDependency)
      throw new RalphError(
        'dependency-open',
        `Phase ${phase.number} depends on phase ${missingDependency.number}, which is not finished. Include it in the range, or run and merge it first.`,
      );
  }
  return chosen;
}

/** A phase that belongs to another milestone run cannot join this one, which lacks its work. */
function requirePhasesUnclaimed(
  runner: Runner,
  { project }: RequestOf<'start'>,
  phases: RoadmapPhase[],
  milestoneId?: string,
): void {
  for (const { folder } of phases) {
    const run = findUnmergedRun(runner, project, folder);
    if (!run?.parent || run.parent === milestoneId) continue;
    const remediation = milestoneId ? 'Merge that first.' : 'Merge that, or discard it to start afresh.';
    throw new RalphError(
      'refused',
      `Not started: ${formatRunLabel(run)} is finished in the run ${run.parent}, which is not on ${run.origin.branch}. ${remediation}`,
    );
  }
}

/** Starts a milestone. An existing unmerged one is resumed, with any missing phases added. */
export async function startMilestone(runner: Runner, request: RequestOf<'start'>, signal: AbortSignal): Promise<Reply> {
  const { project, target } = request;
  const existing = findUnmergedRun(runner, project, target.path);
  const { origin, planning, config } = await loadStartSource(runner, project, existing);
  const roadmap = planning.readRoadmap(target.path);
  const runningPhases = existing
    ? listChildRuns(existing, runner.getRun).flatMap(({ phase }) => phase?.number ?? [])
    : [];
  const plans = planning.readPlans();
  const phases = choosePhases(roadmap, listOpenPhases(roadmap, plans), target, runningPhases);
  const messages = listSkippedWorkNotes(planning.directory, roadmap, plans);
  if (!phases.length && !existing)
    return {
      runs: [],
      messages: [
        `Every phase${target.range ? ' in that range' : ''} is finished already: there is nothing to run.`,
        ...messages,
      ],
    };
  const missingPhases = phases.map(({ number }) => number).filter((number) => !runningPhases.includes(number));
  if (existing && runner.isExecuting(existing.id) && missingPhases.length)
    messages.push(
      `The milestone is running, so phase ${formatList(missingPhases)} is not added. Pause it, then run it again.`,
    );
  if (existing?.state === 'done' && existing.undoCommit && !missingPhases.length && !request.merge)
    messages.push('Finished work exists, and its merge was undone. Merge it again, or discard it to start afresh.');
  requirePhasesUnclaimed(runner, request, phases, existing?.id);
  const factory = await RunFactory.open(runner, origin, config);
  const ctx = factory.ensureMilestoneRun(roadmap) as RunContext<MilestoneRun>;
  await startRun(runner, ctx, { request, signal, addChildren: () => addPhaseRuns(ctx, factory, phases) });
  return { runs: [ctx.run.id], messages };
}
