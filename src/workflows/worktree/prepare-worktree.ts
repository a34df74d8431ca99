// Creates a run's worktree, or updates the existing one.
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { runGit } from '../../git/git';
import { createInternalCommit, mergeTrees } from '../../git/objects';
import { resolveBranchTip, resolveRevision } from '../../git/repository';
import { readStatus } from '../../git/status';
import { buildHookOptions } from '../../jobs/commit';
import { rollBackSpeculation } from '../../jobs/speculative-work';
import { copyOriginOverlay, findOriginOverlay } from '../../planning/origin-overlay';
import { copyOverlay } from '../../planning/overlay/copy-overlay';
import { excludeGenerated } from '../../planning/overlay/local-files';
import { restoreOverlay, restoreWholeOverlay } from '../../planning/restore-overlay';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunCommonDir, getTrashDirectory, getWorkspace } from '../../run-context/locations';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { findOpenGate } from '../../runs/model/questions';
import { isGroup } from '../../runs/model/tree';
import { getErrorMessage, RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { ensureSetUp } from '../../verification/setup-commands';
import { addWorktree, removeBranch } from '../../worktrees/add-remove';
import { restoreFileBackups } from '../../worktrees/file-backup';
import { moveWorktreeTo } from '../../worktrees/move';
import type { Overlay } from '../../worktrees/overlay-paths';
import { replacePlanningLinks } from '../../worktrees/planning-link';
import { reuseWorktree } from '../../worktrees/reuse';
import { listWorkEntries, saveEntries } from '../../worktrees/snapshot';
import { toAbsolutePath, toRepositoryPath, type Workspace } from '../../worktrees/workspace';
import { adoptManualCommits, dropStalePendingMerge } from './manual-changes';
import { mergeOriginBeforePhase } from './merge-origin';
import { writeRalphFiles } from './ralph-files';
import { locateWorktree } from './relocate-worktree';
import { claimIdleWorktree, getCreationMarkerPath, removeIncompleteWorktree } from './worktree-pool';
import { removeRunWorktree } from './worktree-removal';

interface StartPoint {
  commit: string;
  overlay: Overlay;
  copyOverlayTo: (workspace: Workspace) => void;
}

/** A group's member starts from what the group has integrated; any other run from the user's branch. */
async function resolveStartPoint({ run, config, services }: RunContext): Promise<StartPoint> {
  const { checkout, branch } = run.origin;
  if (run.parent) {
    const phase = services.getRun(run.parent);
    restoreOverlay(services.getContext(run.parent));
    return {
      commit: await resolveBranchTip(checkout, phase.branch),
      overlay: phase.overlay,
      copyOverlayTo: (workspace) => copyOverlay(workspace, getProjectDirectory(phase)),
    };
  }
  const [commit, overlay] = await Promise.all([
    resolveBranchTip(checkout, branch),
    findOriginOverlay(run.origin, config.worktree.copy),
  ]);
  return { commit, overlay, copyOverlayTo: (workspace) => copyOriginOverlay(workspace, run.origin) };
}

function installWorktreeFiles(ctx: RunWriter, base: string, overlay: Overlay, start: StartPoint): void {
  const workspace = { ...getWorkspace(ctx), overlay };
  fs.mkdirSync(toAbsolutePath(workspace), { recursive: true });
  start.copyOverlayTo(workspace);
  if (ctx.run.plan) writeRalphFiles(ctx);
  const isUnchanged = ctx.run.hasWorktree && base === ctx.run.base && isDeepStrictEqual(overlay, ctx.run.overlay);
  if (!isUnchanged) ctx.record({ type: 'generated', base, overlay });
}

/** If the worktree cannot be reset to a clean state, removes it and resolves to false. */
async function tryReuseWorktree(ctx: RunContext, previousOwner: Run, commit: string): Promise<boolean> {
  const retainedPaths = await reuseWorktree(getTrashDirectory(ctx), ctx.run, commit, buildHookOptions(ctx)).catch(
    (error: unknown) => {
      ctx.signal.throwIfAborted();
      recordNotice(ctx, `${previousOwner.worktree} could not be reused, and is recreated: ${getErrorMessage(error)}`);
    },
  );
  if (!retainedPaths) return removeRunWorktree(ctx).then(() => false);
  const files = Object.entries(previousOwner.toolOutputs).filter(([file]) =>
    retainedPaths.has(toRepositoryPath(previousOwner.origin, file)),
  );
  if (files.length) ctx.record({ type: 'byproducts', files: Object.fromEntries(files) });
  recordNotice(ctx, `It works in the worktree that ${formatRunLabel(previousOwner)} had: ${previousOwner.worktree}.`);
  return true;
}

async function createRunWorktree(ctx: RunContext): Promise<void> {
  const { services } = ctx;
  const { id, origin, branch, base, head, parent, phase, overlay } = ctx.run;
  const { checkout } = origin;
  const isNew = base === '';
  const marker = getCreationMarkerPath(ctx);
  // The overlay is copied from the parent's worktree.
  if (parent && services.getRun(parent).released) await prepareWorktree(services.getContext(parent));
  if (isNew && phase && parent) await mergeOriginBeforePhase(services.getContext(parent), ctx.run);
  const branchExists = await resolveRevision(checkout, `refs/heads/${branch}`);
  const wasInterrupted = fs.existsSync(marker);
  if (!wasInterrupted && ((isNew && branchExists) || fs.existsSync(ctx.run.worktree))) {
    throw new RalphError(
      'worktree',
      `${ctx.run.worktree} or the branch ${branch} has appeared since. Rename it, then resume.`,
    );
  }
  await removeIncompleteWorktree(ctx);
  if (ctx.run.hasWorktree) ctx.record({ type: 'cleaned' });
  if (ctx.run.plan) excludeGenerated(getRunCommonDir(ctx), checkout, origin.subfolder);
  const start = await resolveStartPoint(ctx);
  const previousOwner = isNew && !branchExists ? await claimIdleWorktree(ctx) : null;
  fs.writeFileSync(marker, '');
  try {
    if (!previousOwner || !(await tryReuseWorktree(ctx, previousOwner, start.commit)))
      await services.runExclusive('worktrees', () =>
        addWorktree(getRunCommonDir(ctx), ctx.run, head || start.commit, buildHookOptions(ctx)),
      );
    await replacePlanningLinks({ ...getWorkspace(ctx), overlay: isNew ? start.overlay : overlay });
    if (!isNew) restoreWholeOverlay(ctx);
    installWorktreeFiles(ctx, base || start.commit, isNew ? start.overlay : overlay, start);
    fs.rmSync(marker);
    if (!isNew) await syncWorktree(ctx);
    // Nothing is built in a group's worktree until its members are merged.
    if (!isGroup(ctx.run)) await ensureSetUp(ctx);
  } catch (error) {
    await removeRunWorktree(ctx);
    if (isNew) await removeBranch(checkout, id, branch, start.commit);
    fs.rmSync(marker, { force: true });
    if (ctx.run.hasWorktree) ctx.record({ type: 'cleaned' });
    throw error;
  }
}

/** Moves a worktree in which no agent has run to a newer start point. Manual changes are carried over, uncommitted. */
async function moveToStartPoint(ctx: RunReader, start: StartPoint): Promise<boolean> {
  const { run } = ctx;
  const workspace = getWorkspace(ctx);
  const status = await readStatus(run.worktree);
  const work = listWorkEntries(workspace, status);
  if (status.head === run.base && !work.length) {
    await moveWorktreeTo(workspace, { commit: start.commit, branch: run.branch });
    return true;
  }
  // Only a plan of a phase must have its dependencies. Any other keeps its history.
  if (!run.parent) return false;
  const saved = await saveEntries(workspace, { head: status.head, entries: work }, 'before-phase');
  const { tree, conflicts } = await mergeTrees(run.worktree, start.commit, saved.commit);
  if (conflicts.length) {
    const remediation = `Commit there, merge ${start.commit.slice(0, 8)} into ${run.branch}, then resume.`;
    throw new RalphError(
      'worktree',
      `The changes in ${run.worktree} conflict with the work that it builds on, in ${formatList(conflicts)}. ${remediation}`,
    );
  }
  const carryOverCommit = await createInternalCommit(run.worktree, tree, [start.commit], 'Carried over');
  await moveWorktreeTo(workspace, { commit: carryOverCommit, branch: run.branch }, { discard: true });
  await runGit(run.worktree, ['reset', '--quiet', '--mixed', start.commit]);
  return true;
}

async function syncWorktree(ctx: RunContext): Promise<void> {
  await dropStalePendingMerge(ctx);
  const { run } = ctx;
  if (run.pendingMerge) return;
  const unstarted = run.kind === 'plan' && run.iteration === 0 && run.head === run.base && !run.summarised;
  if (unstarted || isGroup(run)) {
    const start = await resolveStartPoint(ctx);
    const moved = unstarted && start.commit !== run.base && (await moveToStartPoint(ctx, start));
    const isAbsent = (file: string): boolean => !fs.existsSync(path.join(getProjectDirectory(run), file));
    const files = moved
      ? start.overlay.files
      : [...run.overlay.files, ...start.overlay.files.filter((file) => unstarted || isAbsent(file))];
    const overlay = { ...(unstarted ? start : run).overlay, files: [...new Set(files)] };
    await replacePlanningLinks({ ...getWorkspace(ctx), overlay });
    installWorktreeFiles(ctx, moved ? start.commit : run.base, overlay, start);
  }
  await adoptManualCommits(ctx);
}

/** Rolls back operations that a crash interrupted in the worktree, then syncs it with new changes. */
export async function recoverWorktree(ctx: RunContext): Promise<void> {
  restoreFileBackups(getWorkspace(ctx));
  await replacePlanningLinks(getWorkspace(ctx));
  restoreOverlay(ctx);
  await rollBackSpeculation(ctx);
  await syncWorktree(ctx);
}

/** Ensures that the run has a worktree that is set up. If creation fails, the partial worktree is removed. */
export async function prepareWorktree(ctx: RunContext): Promise<void> {
  if (!locateWorktree(ctx)) return createRunWorktree(ctx);
  const { run } = ctx;
  await recoverWorktree(ctx);
  if (!isGroup(run) && !run.pendingMerge && !findOpenGate(run)) await ensureSetUp(ctx, { onlyIfReconfigured: true });
}
