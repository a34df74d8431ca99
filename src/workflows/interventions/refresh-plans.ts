// Whenever the user acts on a run, the current plan is compared with the run's recorded spec.
import { isDeepStrictEqual } from 'node:util';
import { resolveBranchTip } from '../../git/repository';
import { readStatus } from '../../git/status';
import { commitFiles } from '../../jobs/commit';
import { comparePlan } from '../../planning/compare-plan';
import { findObsoleteQuestions } from '../../planning/obsolete-questions';
import { hasReusedPath } from '../../planning/plan-matcher';
import { restoreOverlay } from '../../planning/restore-overlay';
import { isPlanFrozen, loadRunPlans } from '../../planning/run-plans';
import { buildRunSpec, formatPlanErrors, type ProjectCommands, readProjectCommands } from '../../planning/run-spec';
import { capturePlanning } from '../../planning/snapshot';
import { requireUneditedWorktreePlan } from '../../planning/worktree-copy';
import { groupPlansIntoPhases } from '../../plans/model/phases';
import type { Plan } from '../../plans/model/types';
import {
  isKind,
  listRunTree,
  listRunWithDescendants,
  recordNotice,
  type RunContext,
  type RunReader,
} from '../../run-context/context';
import { Halt } from '../../run-context/halt';
import { getWorkspace } from '../../run-context/locations';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import type { PlanRun, Run } from '../../runs/model/model';
import { formatRunLabel, isAccepted, isClosed } from '../../runs/model/queries';
import { getOriginDirectory } from '../../runs/model/paths';
import { findOpenGate } from '../../runs/model/questions';
import { findRootRun, listChildRuns } from '../../runs/model/tree';
import { RalphError } from '../../util/errors';
import { tryLstat } from '../../util/files';
import { putFile } from '../../worktrees/files';
import { moveWorktreeTo } from '../../worktrees/move';
import { saveFile } from '../../worktrees/snapshot';
import { toAbsolutePath, toRepositoryPath } from '../../worktrees/workspace';
import { addPlanRuns } from '../phase/plan-runs';
import { prepareWorktree } from '../worktree/prepare-worktree';
import { RunFactory } from '../worktree/run-factory';
import { removeFromGroup } from './skip-plan';

/** Returns the reason not to apply a changed `plan` to the run, or null if it can be applied. */
async function findPlanRejection(ctx: RunReader<PlanRun>, plan: Plan | undefined): Promise<string | null> {
  const {
    origin,
    externalWrites,
    spec,
    plan: { path },
  } = ctx.run;
  if (!plan) return `${path} is no longer in ${getOriginDirectory(origin)}`;
  if (formatPlanErrors(plan) && spec.tasks.length) return `it has errors:\n${formatPlanErrors(plan)}`;
  const isPossibleAgentEdit =
    externalWrites.includes(path) &&
    (await readStatus(origin.checkout, ['--', `:(literal)${toRepositoryPath(origin, path)}`])).entries.length > 0;
  return isPossibleAgentEdit
    ? `an agent may have edited ${path} in your checkout. If the edit is yours, commit it`
    : null;
}

/** An integrated plan's commands run on its group's branch. A `specified` event makes the group run them again. */
function invalidateGroupRechecks({ run, services }: RunContext): void {
  if (!run.parent || !run.integrated) return;
  const group = services.getContext(run.parent);
  group.record({ type: 'specified', spec: group.run.spec });
  invalidateGroupRechecks(group);
}

/** Throws `bad-plan` if `run` would otherwise continue with, or be merged as, an older version of `plan`. */
function requireValidPlan(run: Run, plan: Plan, toWork: boolean): void {
  const errors = formatPlanErrors(plan);
  // A plan that has not begun is blocked by its phase, or refused at its start.
  const hasBegun = run.iteration > 0 || run.questionsAsked > 0 || (!run.parent && run.startedAt !== null);
  if (!errors || !hasBegun) return;
  if ((toWork && !run.tasks.every(isAccepted)) || comparePlan(run, plan.tasks).descriptions.length)
    throw new RalphError('bad-plan', `${plan.id} cannot continue until its plan is corrected.\n${errors}`);
}

/** Returns a function that finds a run's plan in the snapshot `directory`, and reads each phase only once. */
function createPlanFinder(directory: string): (member: RunReader) => Plan | undefined {
  const plansByDirectory = new Map<string, Plan[]>();
  return (member) => {
    const { plan } = member.run;
    if (!plan) return undefined;
    const plans = plansByDirectory.get(plan.folder) ?? loadRunPlans(member, directory);
    plansByDirectory.set(plan.folder, plans);
    return plans.find((candidate) => candidate.path === plan.path && !hasReusedPath(member.run, candidate));
  };
}

/** Resolves to whether the tasks have changed. */
async function updateRunSpec(ctx: RunContext, plan: Plan | undefined, commands: ProjectCommands): Promise<boolean> {
  const newSpec = buildRunSpec(getOriginDirectory(ctx.run.origin), commands, plan);
  const change = comparePlan(ctx.run, newSpec.tasks);
  const { tasks, from, doubts, descriptions } = change;
  const differs = isKind(ctx, 'plan') && !isDeepStrictEqual(tasks, ctx.run.spec.tasks);
  const rejection = differs && (await findPlanRejection(ctx, plan));
  if (ctx.services.isExecuting(ctx.run.id)) return false;
  if (rejection && descriptions.length)
    recordNotice(ctx, `It continues with the plan as it was given, since ${rejection}.`, true);
  const keepsTasks = !ctx.run.plan || rejection;
  const spec = keepsTasks ? { ...ctx.run.spec, ...commands } : { ...newSpec, tasks };
  if (isDeepStrictEqual(spec, ctx.run.spec)) return false;
  ctx.record(
    keepsTasks
      ? { type: 'specified', spec }
      : { type: 'specified', spec, from, doubts, ...findObsoleteQuestions(ctx.run, change) },
  );
  if (!keepsTasks) invalidateGroupRechecks(ctx);
  if (keepsTasks || !descriptions.length) return false;
  if (ctx.run.startedAt) recordNotice(ctx, `The plan was edited: ${descriptions.join('; ')}.`, doubts.length > 0);
  return true;
}

/** Marks a finished run and all its ancestor groups as unfinished. */
async function reopenRun(ctx: RunContext, reason: string): Promise<void> {
  const { run, services } = ctx;
  if (run.parent) await reopenRun(services.getContext(run.parent), `${formatRunLabel(run)}: ${reason}`);
  if (run.pendingMerge) {
    await prepareWorktree(ctx);
    await moveWorktreeTo(
      getWorkspace(ctx),
      { commit: await resolveBranchTip(run.worktree, run.branch), branch: run.branch },
      { discard: true },
    );
  }
  ctx.record({ type: 'reopened' });
  if (['done', 'waiting'].includes(run.state))
    ctx.record({ type: 'state', state: run.parent ? 'queued' : 'paused', reason });
}

/** Removes the summary, which would otherwise still mark the plan as done. */
async function withdrawSummary(ctx: RunContext<PlanRun>): Promise<void> {
  const { plan } = ctx.run;
  if (!plan.summaryPath) return;
  await prepareWorktree(ctx);
  const workspace = getWorkspace(ctx);
  await saveFile(workspace, ctx.run.head, plan.summaryPath, 'summary');
  putFile(toAbsolutePath(workspace, plan.summaryPath), null);
  ctx.record({
    type: 'adopted',
    commit: await commitFiles(ctx, [plan.summaryPath], `docs(${plan.id}): reopen the plan`),
    tasks: [],
  });
}

/** Adds plans that were written after the phase began. */
async function addNewPlans(ctx: RunContext): Promise<void> {
  if (!isKind(ctx, 'phase') || !ctx.run.children.length || ctx.run.integrated || ctx.services.isExecuting(ctx.run.id))
    return;
  const { run, services, config } = ctx;
  const knownPaths = [...run.children, ...run.skipped].map((id) => services.getRun(id).plan?.path);
  const [phase] = groupPlansIntoPhases(loadRunPlans(ctx).filter((plan) => plan.folder === run.phase.folder));
  const isNew = (plan: Plan): boolean => !plan.done && !plan.leftOutOfPhase && !knownPaths.includes(plan.path);
  if (phase?.plans.some(isNew)) addPlanRuns(ctx, await RunFactory.open(services, run.origin, config), phase);
  const isPastItsPlans = findOpenGate(run) || run.pendingMerge || run.verification;
  if (isPastItsPlans && listChildRuns(ctx.run, services.getRun).some(({ integrated }) => !integrated))
    await reopenRun(ctx, 'It has a new plan. Resume to run it.');
}

/**
 * Updates every idle run in the tree with its current plan and commands. `toWork` is true if the user requested agent
 * work, not just a merge or a rewind.
 */
export async function refreshPlans(ctx: RunContext, { toWork = false } = {}): Promise<void> {
  const { services } = ctx;
  const directory = getPlanningDirectory(ctx.run.origin);
  const commands = readProjectCommands(directory, ctx.config);
  const findPlan = createPlanFinder(directory);
  const isRootExecuting = services.isExecuting(findRootRun(ctx.run, services.getRun).id);
  const isIdle = (run: Run): boolean =>
    !services.isExecuting(run.id) && !isClosed(run) && !(run.integrated && isRootExecuting);
  const members = listRunTree(ctx)
    .filter(isIdle)
    .map(({ id }) => services.getContext(id));
  members.forEach(restoreOverlay);
  for (const run of listRunWithDescendants(ctx).filter(isIdle)) {
    const member = services.getContext(run.id);
    const plan = !isPlanFrozen(member) && findPlan(member);
    if (plan) requireValidPlan(run, plan, toWork);
  }
  for (const member of members) {
    if (!isIdle(member.run) || isPlanFrozen(member)) continue;
    const plan = findPlan(member);
    const changed = await updateRunSpec(member, plan, commands);
    if (!isKind(member, 'plan')) continue;
    if (toWork && plan) await requireUneditedWorktreePlan(member, { checkoutEdited: changed });
    if (!member.run.summarised || member.run.tasks.every(isAccepted)) continue;
    await reopenRun(member, 'Its plan has a task that has not been run. Resume to run it.');
    await withdrawSummary(member);
  }
  if (toWork) for (const { id } of listRunWithDescendants(ctx)) await addNewPlans(services.getContext(id));
}

/**
 * Describes plan changes since the user's last action, or returns null. Does not apply them, because commands must
 * never change unattended.
 */
export async function describePlanDrift(ctx: RunContext): Promise<string | null> {
  const findPlan = createPlanFinder((await capturePlanning(ctx.run.origin)).directory);
  const drifts = listRunWithDescendants(ctx).flatMap((run) => {
    const member = ctx.services.getContext(run.id);
    if (!run.plan || isPlanFrozen(member)) return [];
    const plan = findPlan(member);
    const descriptions = plan ? comparePlan(run, plan.tasks).descriptions : ['it was deleted'];
    return descriptions.length ? `The plan ${run.plan.id} has changed meanwhile: ${descriptions.join('; ')}.` : [];
  });
  return drifts.length ? drifts.join(' ') : null;
}

/** A plan that is deleted before it starts is not run, and its phase continues without it. */
export async function stopIfPlanDeleted(ctx: RunContext<PlanRun>): Promise<void> {
  const { parent, iteration, questionsAsked, id, origin, plan } = ctx.run;
  if (!parent || iteration || questionsAsked) return;
  const { directory } = await capturePlanning(origin);
  if (tryLstat(`${directory}/${plan.path}`) || loadRunPlans(ctx, directory).some(({ path }) => path === plan.path))
    return;
  const reason = `${plan.path} was deleted before its turn, so it was not run.`;
  const group = ctx.services.getContext(parent);
  recordNotice(group, reason, true);
  removeFromGroup(group, [id], reason, { skipped: false });
  throw new Halt('stopped', reason);
}
