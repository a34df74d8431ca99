// Takes a speculative agent's work out of the worktree, and puts it back. Both steps can be repeated after a crash.
import { createInternalCommit, editTree, listChangedFiles, resolveTree, saveCommitRef } from '../git/objects';
import { listUnsavedOverlayEdits } from '../planning/overlay/saved-copies';
import { recordNotice, type RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import { findIteration } from '../runs/model/queries';
import { toSingleLine } from '../util/format';
import { putFile } from '../worktrees/files';
import { moveWorktreeTo } from '../worktrees/move';
import { checkOutChanges } from '../worktrees/restore-accepted';
import { snapshotWorktree } from '../worktrees/snapshot';
import { toAbsolutePath, toRepositoryPath } from '../worktrees/workspace';
import { undoCommit } from './accept';

/** Saves the changes since the commit `from` under a ref, then reverts them. Resolves to the saved commit, if any. */
async function saveAndRevertChanges(ctx: RunWriter, from: string): Promise<string | undefined> {
  const { id, branch, spec, speculation } = ctx.run;
  const workspace = getWorkspace(ctx);
  const position = { commit: from, branch };
  const named = [...spec.files, ...spec.tasks.flatMap(({ files }) => files)];
  const { tree, files } = await snapshotWorktree(workspace, position, { named });
  const overlayEdits = listUnsavedOverlayEdits(workspace);
  if (!files.length && !overlayEdits.length) return undefined;

  const contents = new Map(overlayEdits.map(({ file, after }) => [toRepositoryPath(workspace, file), after]));
  const fullTree = await editTree(workspace.root, tree, contents);
  const commit = await createInternalCommit(workspace.root, fullTree, [from], 'Saved by Ralph Worktrees: speculative');
  const ref = await saveCommitRef(workspace.root, id, 'speculative', commit);
  const title = toSingleLine(findIteration(ctx.run, speculation?.iteration)?.title ?? '', 60);
  recordNotice(ctx, `The work that started during the checks of "${title}" is backed up in ${ref}.`);
  for (const { file, before } of overlayEdits) putFile(toAbsolutePath(workspace, file), before);
  await moveWorktreeTo(workspace, position, { discard: true });
  // Files that only the reverted .gitignore listed would count as the previous task's work.
  if (files.some((file) => file.endsWith('.gitignore'))) await moveWorktreeTo(workspace, position, { discard: true });
  return commit;
}

/** Leaves only the provisionally committed work in the worktree, staged. No agent may be working there. */
export async function rollBackSpeculation(ctx: RunWriter): Promise<void> {
  const { speculation } = ctx.run;
  if (!speculation) return;
  const snapshot = await saveAndRevertChanges(ctx, speculation.commit);
  ctx.record({ type: 'speculation-cancelled', snapshot });
  await undoCommit(ctx);
}

/** Restores cancelled work if the files that it started from have been accepted after all. */
export async function resumeSpeculativeWork(ctx: RunWriter): Promise<void> {
  const { canResumeSpeculation, cancelledIterations, midJob, worktree, head } = ctx.run;
  const { from, snapshot } = cancelledIterations.at(-1) ?? {};
  if (!canResumeSpeculation || midJob || !from || !snapshot) return;
  if ((await resolveTree(worktree, from)) !== (await resolveTree(worktree, head))) return;
  await checkOutChanges(worktree, snapshot, await listChangedFiles(worktree, from, snapshot));
  ctx.record({ type: 'speculation-resumed' });
}
