// The `start` request, for a plan or a phase.
import type { BranchPlanning } from '../../planning/origin-planning';
import { listOpenPhases, listUnverifiedPhases, type Roadmap } from '../../plans/formats/gsd/roadmap/read-roadmap';
import type { Phase, Plan } from '../../plans/model/types';
import { isKind, type RunContext } from '../../run-context/context';
import { optionsSchema } from '../../runs/model/events';
import { findSubjectPath, formatRunLabel, isFinished } from '../../runs/model/queries';
import { isRunInProject, type Reply, type RequestOf } from '../../runs/policy/requests';
import { RalphError, tryOrNull } from '../../util/errors';
import { refreshPlans } from '../../workflows/interventions/refresh-plans';
import { addPlanRuns } from '../../workflows/phase/plan-runs';
import { findUnmergedRun, RunFactory } from '../../workflows/worktree/run-factory';
import { PLANNING } from '../../worktrees/overlay-paths';
import type { Runner } from '../core/runner';
import { requireUnfinished } from './confirm-unfinished';
import { requireTarget } from './pipeline';
import { prepareWorktreeAndRun, resumeRun, startPreparedRun } from './resume';
import { loadStartSource, readTarget, requireStartable } from './start-target';

export async function handleStart(runner: Runner, request: RequestOf<'start'>, signal: AbortSignal): Promise<Reply> {
  const { project, target } = request;
  const existing = findUnmergedRun(runner, project, target.path);
  const { origin, planning, config } = await loadStartSource(runner, project, existing);
  const { phase, chosen, plans } = readTarget(origin, target, planning.directory);
  const plan = chosen.find(({ done }) => !done);
  if (!plan && existing?.state !== 'interrupted' && !(phase && isUnverified(planning, phase))) {
    const last = runner
      .listRuns()
      .find((run) => isRunInProject(run, project) && findSubjectPath(run) === target.path && isFinished(run));
    return {
      runs: last ? [last.id] : [],
      messages: [`${phase ? `Phase ${phase.number}` : chosen[0]?.id} is finished already: there is nothing to run.`],
    };
  }
  if (plan && !phase && !existing?.iteration) requireStartable(runner, project, plan, plans);
  if (plan && !phase) requireUnfinished(runner, request, plan);
  const factory = await RunFactory.open(runner, origin, config);
  const ctx = phase ? factory.ensurePhaseRun(phase) : factory.ensurePlanRun(chosen[0] as Plan);
  const addChildren =
    phase && isKind(ctx, 'phase') && !ctx.run.parent ? () => addPlanRuns(ctx, factory, phase) : undefined;
  await startRun(runner, ctx, { request, signal, addChildren });
  return { runs: [ctx.run.id], messages: phase && !existing ? listRoadmapWarnings(planning, phase) : [] };
}

/** A phase runs without its roadmap, where that cannot be read. */
function readPhaseRoadmap(planning: BranchPlanning, { plans: [plan] }: Phase): Roadmap {
  const root = plan?.root ?? PLANNING;
  return tryOrNull(() => planning.readRoadmap(root)) ?? { root, title: '', phases: [] };
}

function isUnverified(planning: BranchPlanning, phase: Phase): boolean {
  return listUnverifiedPhases(planning.directory, readPhaseRoadmap(planning, phase), phase.plans).length > 0;
}

/** A phase may be started before its dependencies in the roadmap, with a warning. */
function listRoadmapWarnings(planning: BranchPlanning, phase: Phase): string[] {
  const roadmap = readPhaseRoadmap(planning, phase);
  const needed = roadmap.phases.find((roadmapPhase) => roadmapPhase.number === phase.number)?.dependsOn ?? [];
  const candidates = roadmap.phases.filter(
    (roadmapPhase) => !roadmapPhase.done && needed.includes(roadmapPhase.number),
  );
  const open = listOpenPhases(
    { ...roadmap, phases: candidates },
    candidates.flatMap(({ folder: directory }) => planning.readPlans(directory)),
  );
  return open.map(
    (roadmapPhase) =>
      `Warning: the roadmap says that phase ${phase.number} depends on phase ${roadmapPhase.number}, which is not finished on this branch. It starts without that work.`,
  );
}

interface StartOptions {
  request: RequestOf<'start'>;
  signal: AbortSignal;
  /** Adds a group's members. */
  addChildren?: () => void;
}

export async function startRun(
  runner: Runner,
  ctx: RunContext,
  { request, signal, addChildren }: StartOptions,
): Promise<void> {
  const { merge, allowUnverified } = request;
  const options = optionsSchema.parse(request);
  const { id } = ctx.run;
  if (merge) requireTarget(ctx, 'merge');
  if (request.pr) requireTarget(ctx, 'pr');
  await runner.runWithTreeLock(id, async () => {
    await runner.reloadConfig(ctx);
    const root = runner.getRootId(id);
    if (options.on === 'actions' && runner.isExecuting(root))
      throw new RalphError(
        'refused',
        `${formatRunLabel(runner.getRun(root))} is running locally. Pause it, then start it on GitHub Actions.`,
      );
    if (Object.values(options).some(Boolean)) runner.recorder.record(root, { type: 'options', ...options });
    const { state, pendingMerge, merge: mergeRequest } = ctx.run;
    const mergeMode = !merge ? 'no' : state === 'done' ? 'now' : 'when-done';
    if (merge || (mergeRequest.wanted !== 'no' && !pendingMerge && !runner.isExecuting(id)))
      ctx.record({ type: 'merge-wanted', wanted: mergeMode, allowUnverified });
    if (request.pr || (ctx.run.wantsPullRequest && !runner.isExecuting(id)))
      ctx.record({ type: 'pr-wanted', wanted: request.pr === true });
    // A second start only attaches to the run that is executing.
    if (runner.isExecuting(id)) return;
    if (addChildren && !pendingMerge) {
      // No member is tied to a new group until that has its worktree.
      if (!ctx.run.base)
        return prepareWorktreeAndRun(
          runner,
          ctx,
          signal,
          async () => (addChildren(), await refreshPlans(ctx), await startPreparedRun(ctx)),
        );
      addChildren();
    }
    await resumeRun(runner, ctx, signal);
  });
}
