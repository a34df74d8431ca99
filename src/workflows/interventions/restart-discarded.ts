// A discarded member blocks its group until the user resumes the group. The member then restarts, if its work is still
// required.
import { readSnapshotPlans } from '../../planning/origin-planning';
import { loadRunPlans } from '../../planning/run-plans';
import { listOpenPhases, readRoadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { isKind, listRunWithDescendants, type RunContext } from '../../run-context/context';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import type { MilestoneRun, PhaseRun, Run } from '../../runs/model/model';
import { isClosed } from '../../runs/model/queries';
import { listChildRuns } from '../../runs/model/tree';
import { addPhaseRuns, findPhaseRun } from '../milestone/milestone';
import { addPlanRuns } from '../phase/plan-runs';
import { RunFactory } from '../worktree/run-factory';

function restartPlans(ctx: RunContext<PhaseRun>, factory: RunFactory): void {
  const plans = loadRunPlans(ctx);
  const paths = listChildRuns(ctx.run, ctx.services.getRun).map(({ plan }) => plan?.path);
  addPlanRuns(ctx, factory, { plans: plans.filter(({ path }) => paths.includes(path)) });
}

function restartPhases(ctx: RunContext<MilestoneRun>, factory: RunFactory, discarded: Run[]): void {
  const { origin, milestone } = ctx.run;
  const directory = getPlanningDirectory(origin);
  const openPhases = listOpenPhases(readRoadmap(directory, milestone.root), readSnapshotPlans(origin, directory));
  addPhaseRuns(
    ctx,
    factory,
    openPhases.filter(({ number }) => findPhaseRun(discarded, number)),
  );
}

export async function restartDiscardedMembers(ctx: RunContext): Promise<void> {
  const { services, config } = ctx;
  for (const run of listRunWithDescendants(ctx).filter((member) => !isClosed(member))) {
    const discarded = listChildRuns(run, services.getRun).filter(({ state }) => state === 'discarded');
    if (!discarded.length) continue;
    const [group, factory] = [services.getContext(run.id), await RunFactory.open(services, run.origin, config)];
    if (isKind(group, 'phase')) restartPlans(group, factory);
    else if (isKind(group, 'milestone')) restartPhases(group, factory, discarded);
  }
}
