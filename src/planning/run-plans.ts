import fs from 'node:fs';
import path from 'node:path';
import { getRoadmapPath } from '../plans/formats/gsd/paths';
import { isTaskPlan } from '../plans/formats/task';
import { readPlans } from '../plans/project';
import type { Plan } from '../plans/model/types';
import type { RunReader } from '../run-context/context';
import { getPlanningDirectory } from '../run-context/planning-directory';
import type { PhaseRun, Run } from '../runs/model/model';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { findRootRun, flattenRunTree, listChildRuns, listSkippedRuns } from '../runs/model/tree';
import { readSnapshotPlans } from './origin-planning';
import { buildTaskPlan } from './task-plan';

/**
 * Returns the project directory with the user's roadmap and plans: the snapshot. If that has lost a milestone's roadmap,
 * for example to `git stash -u`, the milestone's worktree has the only copy.
 */
export function getRoadmapDirectory({ run, services }: RunReader): string {
  const [root, directory] = [findRootRun(run, services.getRun), getPlanningDirectory(run.origin)];
  const isMissing = root.milestone && !fs.existsSync(path.join(directory, getRoadmapPath(root.milestone.root)));
  return isMissing ? getProjectDirectory(root) : directory;
}

/** The plans of a phase are read from the phase's worktree. */
function getPlanOwner({ run, services }: RunReader): Run {
  return run.plan && run.parent ? services.getRun(run.parent) : run;
}

/** A queue's plans are in several directories. */
const findPlanDirectory = ({ plan, phase }: Run): string | undefined =>
  plan?.folder ?? (phase?.queue ? undefined : phase?.folder);

function readOwnerWorktreePlans(ctx: RunReader): Plan[] {
  const owner = getPlanOwner(ctx);
  const worktreeDirectory = getProjectDirectory(owner);
  if (!fs.existsSync(worktreeDirectory)) return [];
  const members = [...flattenRunTree(owner, ctx.services.getRun), ...listSkippedRuns([owner], ctx.services.getRun)];
  // Their summaries exist before the merge, so only their runs tell whether they are finished.
  const hasRun = (plan: Plan): boolean => members.some((member) => member.plan?.path === plan.path);
  return readPlans(worktreeDirectory, {
    near: findPlanDirectory(owner),
    name: path.basename(getOriginDirectory(owner.origin)),
  }).map((plan) => ({
    ...plan,
    done: plan.done && !hasRun(plan),
    authorRoots: [...plan.authorRoots, worktreeDirectory],
  }));
}

/**
 * Reads the plans related to a run's subject from the snapshot in `directory`. In a milestone, the
 * phase's worktree supplies what the snapshot does not have yet: earlier phases' progress, and agent-written plans.
 */
export function loadRunPlans(ctx: RunReader, directory = getPlanningDirectory(ctx.run.origin)): Plan[] {
  if (ctx.run.plan && isTaskPlan(ctx.run.plan)) return [buildTaskPlan(ctx.run.request, ctx.run.approvedPlan)];
  const planDirectory = findPlanDirectory(ctx.run);
  const userPlans = readSnapshotPlans(ctx.run.origin, directory, planDirectory);
  const phase = getPlanOwner(ctx);
  const worktreeDirectory = getProjectDirectory(phase);
  if (!phase.phase || !phase.parent || !fs.existsSync(worktreeDirectory)) return userPlans;
  if (!userPlans.some((plan) => plan.folder === planDirectory)) return readOwnerWorktreePlans(ctx);
  const isBuilt = (plan: Plan): boolean =>
    plan.folder !== planDirectory &&
    plan.summaryPath !== null &&
    fs.existsSync(path.join(worktreeDirectory, plan.summaryPath));
  return userPlans.map((plan) => (isBuilt(plan) ? { ...plan, done: true } : plan));
}

/** A phase's plans. One that has been run still has its must-haves if it was since stashed, moved or deleted. */
export function loadPlansToVerify(ctx: RunReader<PhaseRun>): Plan[] {
  const plans = loadRunPlans(ctx).filter((plan) => plan.folder === ctx.run.phase.folder && !plan.leftOutOfPhase);
  const missingPaths = listChildRuns(ctx.run, ctx.services.getRun)
    .map(({ plan }) => plan?.path)
    .filter((file) => !plans.some((plan) => plan.path === file));
  return missingPaths.length
    ? [...plans, ...readOwnerWorktreePlans(ctx).filter((plan) => missingPaths.includes(plan.path))]
    : plans;
}

/**
 * Whether the plan is agent-written and its source was its phase's worktree, which is now released. Such a plan is no
 * longer refreshed.
 */
export function isPlanFrozen({ run, services }: RunReader): boolean {
  const phase = run.plan && run.parent && services.getRun(run.parent);
  if (!phase || !phase.released || !phase.iterations.some(({ stage }) => stage === 'plan')) return false;
  return !fs.existsSync(path.join(getPlanningDirectory(run.origin), run.plan.path));
}
