// Reads the facts about a run that `decideRequest` needs from git and the planning files.
import { listCurrentPlans, listMergedDependants, readPlanGraph } from '../../delivery/merge/dependencies';
import { hasUnrecordedMerge } from '../../delivery/merge/merge-state';
import { resolveBranchTip } from '../../git/repository';
import { wasAccepted } from '../../jobs/agent';
import type { RunContext, RunReader } from '../../run-context/context';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import type { Action, Observation } from '../../runs/policy/decide';

async function hasFinishedWork(run: Run): Promise<boolean> {
  if (run.merge.wanted === 'now' || run.pendingMerge) return true;
  // Checked work that could not be published can still be delivered.
  if (run.kind === 'prp') return run.state === 'stuck' && wasAccepted(run, 'implement');
  if (run.kind !== 'plan' || !['paused', 'stopped', 'stuck'].includes(run.state)) return false;
  return (await resolveBranchTip(run.origin.checkout, run.branch)) !== run.head;
}

async function hasStaleProgress({ run, services }: RunReader): Promise<boolean> {
  if (run.state !== 'done' || !run.needsProgressUpdate) return false;
  const { findPlan } = await readPlanGraph(run.origin);
  return listCurrentPlans(run, services, findPlan).some(({ done }) => done);
}

/** Observes only what the rules for `action` read, since each fact costs git processes. */
export async function observeRun(ctx: RunContext, action: Action): Promise<Observation> {
  const { run, services } = ctx;
  const isRootDiscard = action === 'discard' && !run.parent;
  const needsDependants = action === 'undo' && run.state === 'merged';
  return {
    hasFinishedWork: (action === 'merge' || action === 'pr') && (await hasFinishedWork(run)),
    hasUnrecordedMerge: isRootDiscard && (await hasUnrecordedMerge(run)),
    hasStaleProgress: (isRootDiscard || action === 'rewind') && (await hasStaleProgress(ctx)),
    mergedDependants: needsDependants ? (await listMergedDependants(ctx)).map(formatRunLabel) : [],
    isExecuting: services.isExecuting(run.id),
  };
}
