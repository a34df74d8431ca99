// Handles the user's answer at a conflict gate, and the edits that they made there.
import { formatConflictMarkerError, hasConflictMarkers } from '../../checks/conflict-markers';
import { resolveBranchTip } from '../../git/repository';
import { recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { RalphError } from '../../util/errors';
import { readText } from '../../util/files';
import { formatList } from '../../util/format';
import { moveWorktreeTo } from '../../worktrees/move';
import { saveTree, snapshotWorktree } from '../../worktrees/snapshot';
import { toAbsolutePath } from '../../worktrees/workspace';
import { captureManualEdits } from './manual-edits';

export const describeSavedMerge = (ref: string): string =>
  `The previous merge is saved as ${ref}: \`git restore --source ${ref} <file>\` restores a file from it.`;

export function listMarkerErrors(ctx: RunReader, { conflicts }: PendingMerge): string[] {
  const filesWithMarkers = conflicts.filter((file) =>
    hasConflictMarkers(readText(toAbsolutePath(getWorkspace(ctx), file)) ?? ''),
  );
  return filesWithMarkers.length ? [formatConflictMarkerError(filesWithMarkers)] : [];
}

/** The user may have removed the cause on either branch. */
async function hasEitherMoved({ run }: RunReader, pendingMerge: PendingMerge): Promise<boolean> {
  const [onto, source] = await Promise.all(
    [pendingMerge.target, run.branch].map((name) => resolveBranchTip(run.worktree, name)),
  );
  return onto !== pendingMerge.onto || source !== pendingMerge.source;
}

/**
 * An approval claims that the conflict is resolved. Throws `refused` if conflict markers remain, so that no agent is
 * started to find that out.
 */
export async function requireResolved(ctx: RunReader, pendingMerge: PendingMerge): Promise<void> {
  const [mergeError] = listMarkerErrors(ctx, pendingMerge);
  if (!mergeError || (await hasEitherMoved(ctx, pendingMerge))) return;
  const remediation = `Resolve them in ${ctx.run.worktree} and approve again, or request changes from an agent.`;
  throw new RalphError('refused', `${mergeError} ${remediation}`);
}

/** After the user's approval, accepts the worktree as they left it. It still has to pass validation. */
async function acceptManualResolution(ctx: RunWriter, pendingMerge: PendingMerge): Promise<void> {
  const workspace = getWorkspace(ctx);
  const { tree } = await snapshotWorktree(workspace, getRunPosition(ctx.run));
  const commit = await saveTree(workspace, tree, pendingMerge.commit, 'resolved');
  ctx.record({ type: 'landing', landing: { ...pendingMerge, commit, conflicts: [], fault: null, repaired: true } });
}

/** Returns the worktree to its branch, so that the merge is rebuilt, and reports what happens to the edits in it. */
async function prepareRebuild(ctx: RunWriter, pendingMerge: PendingMerge): Promise<void> {
  const { worktree, branch } = ctx.run;
  const position = { commit: await resolveBranchTip(worktree, branch), branch };
  const savedRef = await moveWorktreeTo(getWorkspace(ctx), position, { discard: true });
  ctx.record({ type: 'landing', landing: { ...pendingMerge, fault: null, repaired: false } });
  const { target, manualEdits } = pendingMerge;
  const kept = manualEdits ? `, with your changes to ${formatList(manualEdits.files, 10)}` : '';
  const saved = savedRef ? ` ${describeSavedMerge(savedRef)}` : '';
  recordNotice(ctx, `${target} has moved, so the merge is rebuilt${kept}.${saved}`);
}

/** Handles an answer to the conflict gate. Resolves to true if the merge should be rebuilt before any agent starts. */
export async function handleConflictAnswer(ctx: RunWriter, answeredMerge: PendingMerge): Promise<boolean> {
  const { answer, iterations } = ctx.run;
  if (answer?.question.kind !== 'conflict' || answer.at < (iterations.at(-1)?.startedAt ?? '')) return false;
  const manualEdits = await captureManualEdits(ctx, answeredMerge, answer.question.diff?.to ?? answeredMerge.commit);
  const pendingMerge = { ...answeredMerge, manualEdits };
  const isResolved = !listMarkerErrors(ctx, pendingMerge).length;
  const hasNewEdits = manualEdits !== answeredMerge.manualEdits;
  if (answer.approved && isResolved) return acceptManualResolution(ctx, pendingMerge).then(() => true);
  // A rebuild of a merge that the user has resolved could succeed, and no agent would get the requested changes.
  if (!(isResolved && hasNewEdits) && (await hasEitherMoved(ctx, pendingMerge)))
    return prepareRebuild(ctx, pendingMerge).then(() => true);
  if (hasNewEdits) ctx.record({ type: 'landing', landing: pendingMerge });
  return false;
}
