// A worktree has a copy of the plan, which the user may edit by mistake instead of the source plan.
import path from 'node:path';
import { readBlobs } from '../git/objects';
import { isTaskPlan } from '../plans/formats/task';
import { normalizePlanText } from '../plans/model/normalize-text';
import { recordNotice, type RunReader, type RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import { getPlanningDirectory } from '../run-context/planning-directory';
import type { PlanRun } from '../runs/model/model';
import { hasUnjudgedWork } from '../runs/model/queries';
import { getOriginDirectory } from '../runs/model/paths';
import { findOpenGate } from '../runs/model/questions';
import { RalphError } from '../util/errors';
import { readBytes, readText } from '../util/files';
import { decodeText } from '../util/text';
import { putFile } from '../worktrees/files';
import { isOverlay } from '../worktrees/overlay-paths';
import { saveFile } from '../worktrees/snapshot';
import { toAbsolutePath, toRepositoryPath } from '../worktrees/workspace';
import { getBaseCopyPath } from './overlay/copy-overlay';
import { loadFingerprints } from './overlay/fingerprints';
import { readOriginalFile } from './planning-files';
import { getSourcePlanDirectory } from './source-plan';

/**
 * Whether the worktree's copy differs from both the version that the run received and the one that its last agent left.
 */
async function isEditedByUser(ctx: RunReader<PlanRun>, normalizedText: string | undefined): Promise<boolean> {
  const { plan, head, midJob, iterations } = ctx.run;
  const workspace = getWorkspace(ctx);
  const lastIteration = midJob ? iterations.at(-1) : undefined;
  if (
    isOverlay(workspace, plan.path) &&
    !(lastIteration && loadFingerprints(workspace, lastIteration.job).hasChanged(plan.path))
  )
    return false;
  const blobs = await readBlobs(
    workspace.root,
    [head, lastIteration?.snapshot ?? head].map((commit) => `${commit}:${toRepositoryPath(workspace, plan.path)}`),
  );
  const knownVersions = [...blobs, readBytes(getBaseCopyPath(workspace, plan.path))];
  return !knownVersions.some((bytes) => bytes && normalizePlanText(decodeText(bytes)) === normalizedText);
}

/**
 * Throws `plan-copy` if the worktree's plan has an edit that would be ignored. If `checkoutEdited`, backs up and
 * reverts that edit instead.
 */
export async function requireUneditedWorktreePlan(
  ctx: RunWriter<PlanRun>,
  { checkoutEdited }: { checkoutEdited: boolean },
): Promise<void> {
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  if (isTaskPlan(run.plan)) return;
  if (!run.iteration || run.integrated || run.pendingMerge || findOpenGate(run) || hasUnjudgedWork(run)) return;
  const worktreePlanPath = toAbsolutePath(workspace, run.plan.path);
  const planningDirectory = getPlanningDirectory(run.origin);
  const sourceDirectory = getSourcePlanDirectory(planningDirectory, run.plan.path, run.parent, ctx.services.getRun);
  const editableDirectory = sourceDirectory === planningDirectory ? getOriginDirectory(run.origin) : sourceDirectory;
  const sourcePlanPath = path.join(editableDirectory, run.plan.path);
  const normalizedText = normalizePlanText(readText(worktreePlanPath));
  if (normalizedText === undefined || !(await isEditedByUser(ctx, normalizedText))) return;
  if (!checkoutEdited && normalizedText !== normalizePlanText(readText(path.join(sourceDirectory, run.plan.path)))) {
    const remediation = `Apply the change to that file or revert it, then retry.`;
    throw new RalphError(
      'plan-copy',
      `${worktreePlanPath} is modified, but the run reads ${sourcePlanPath}. ${remediation}`,
    );
  }
  const ref = await saveFile(workspace, run.head, run.plan.path, 'plan');
  putFile(worktreePlanPath, await readOriginalFile(ctx, run.plan.path, run.midJob ? run.head : run.branch));
  recordNotice(ctx, `The plan is read from ${sourcePlanPath}. The edit to the worktree's copy is kept in ${ref}.`);
}
