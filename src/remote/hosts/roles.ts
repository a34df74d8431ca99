// The two roles of a job that executes runs. The lead job owns the whole run tree; a plan job owns one plan, until that
// must be merged.
import {
  type ExecutionHost,
  isKind,
  listRunTree,
  REMOTE_CODE,
  type RunContext,
  type RunReader,
  type RunWriter,
} from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { requireRemainingBudget } from '../../runner/core/agent-slots';
import type { Runner } from '../../runner/core/runner';
import { isActive } from '../../runs/model/queries';
import { stopIfPlanDeleted } from '../../workflows/interventions/refresh-plans';
import { isUrgent, type Manifest, type QueuedRequest } from '../transfer/manifest';
import { restoreRun, wasInProgress } from '../transfer/restore-run';
import type { StateCommit } from '../transfer/state-ref';
import { unpackBranch, unpackWorktree } from '../transfer/unpack';
import type { JobEnvironment } from './environment';

/** GitHub's limit on the number of jobs in a matrix. */
const MAX_MATRIX_JOBS = 256;

export interface JobRole extends Pick<ExecutionHost, 'delegateRun'> {
  /** The run that the job launches. */
  entryRun: RunContext;
  listOwnedRuns: () => RunContext[];
  restoreRuns(stateCommit: StateCommit): Promise<void>;
  /**
   * Returns the request that this job executes for `queuedRequest`, or null. `isDone` means that no other job needs to
   * handle it.
   */
  selectRequest(
    queuedRequest: QueuedRequest,
    manifest: Manifest,
  ): { request: QueuedRequest['request']; isDone: boolean } | null;
  /** Returns the job's last changes to the manifest. */
  finalizeManifest: (manifest: Manifest) => Partial<Manifest>;
}

/** The end of a job is treated as a crash, but the next job resumes without the user. */
function queueIfInterrupted(ctx: RunWriter): void {
  if (wasInProgress(ctx) || ctx.run.state === 'interrupted') ctx.record({ type: 'state', state: 'queued', reason: '' });
}

const needsSeparateJob = (ctx: RunReader): boolean =>
  isKind(ctx, 'plan') && ctx.run.parent !== null && !ctx.run.summarised;

export function createLeadRole(
  runner: Runner,
  { rootId, url }: JobEnvironment,
  initialStateCommit: StateCommit,
): JobRole {
  const entryRun = runner.getContext(rootId);
  const ids = new Set(Object.keys(initialStateCommit.manifest.runs));
  const assignedRunIds = new Set<string>();
  const listOwnedRuns = (): RunContext[] => {
    for (const { id } of listRunTree(entryRun)) ids.add(id);
    return [...ids].map((id) => runner.getContext(id));
  };
  async function assignToMatrixJob(ctx: RunContext): Promise<Outcome> {
    if (isKind(ctx, 'plan')) await stopIfPlanDeleted(ctx);
    if (!ctx.run.iteration) requireRemainingBudget(ctx);
    if (assignedRunIds.size < Math.min(ctx.config.loop.maxParallel, MAX_MATRIX_JOBS)) assignedRunIds.add(ctx.run.id);
    const reason = assignedRunIds.has(ctx.run.id) ? 'Waits for a machine.' : 'Waits for a free slot.';
    return { state: 'queued', reason, code: REMOTE_CODE };
  }
  return {
    entryRun,
    listOwnedRuns,
    delegateRun: (ctx, step) => (step === 'work' && needsSeparateJob(ctx) ? assignToMatrixJob(ctx) : null),
    async restoreRuns(stateCommit) {
      for (const ctx of listOwnedRuns()) {
        const { parent, plan, integrated, hasWorktree } = ctx.run;
        if (integrated && !hasWorktree) await unpackBranch(ctx);
        else
          await restoreRun(ctx, stateCommit, { isHome: false, job: (plan && parent) || integrated ? undefined : url });
        queueIfInterrupted(ctx);
      }
    },
    // A request that came with newer plans or config waits for a lead job that has them.
    selectRequest: ({ request }, { home }) =>
      home.version === initialStateCommit.manifest.home.version || isUrgent(request) ? { request, isDone: true } : null,
    finalizeManifest({ round, state, orders }) {
      const shouldContinue = isActive(entryRun.run) || entryRun.run.state === 'interrupted' || orders.length > 0;
      const plans = state === 'going' ? [...assignedRunIds].filter((id) => runner.getRun(id).code === REMOTE_CODE) : [];
      return { round: round && { ...round, plans }, state: shouldContinue ? state : 'resting' };
    },
  };
}

export function createPlanRole(runner: Runner, { planId, url }: JobEnvironment): JobRole {
  const entryRun = runner.getContext(planId);
  const listAncestry = (id: string | null): string[] => (id ? [id, ...listAncestry(runner.getRun(id).parent)] : []);
  return {
    entryRun,
    listOwnedRuns: () => [entryRun],
    delegateRun: (_ctx, step) =>
      step === 'landing' ? Promise.resolve({ state: 'queued', reason: 'Waits for its turn to merge.' }) : null,
    async restoreRuns(stateCommit) {
      // Its phase's worktree has the plans that an agent wrote, and the overlay that earlier plans left.
      const phase = runner.getContext(entryRun.run.parent ?? '');
      await unpackBranch(phase);
      await unpackWorktree(phase, stateCommit);
      await restoreRun(entryRun, stateCommit, { isHome: false, job: url });
      queueIfInterrupted(entryRun);
    },
    selectRequest({ request }) {
      if (request.type === 'note') return request.run === planId ? { request, isDone: true } : null;
      const halts = (request.type === 'pause' || request.type === 'stop') && listAncestry(planId).includes(request.run);
      return halts ? { request: { ...request, run: planId }, isDone: false } : null;
    },
    finalizeManifest: () => ({}),
  };
}
