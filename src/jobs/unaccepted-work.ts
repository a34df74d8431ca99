// Work that is not accepted is never lost.
import { editTree } from '../git/objects';
import { getBaseCopyPath } from '../planning/overlay/copy-overlay';
import type { Fingerprints } from '../planning/overlay/fingerprints';
import type { RunReader } from '../run-context/context';
import { getRunPosition, getWorkspace } from '../run-context/locations';
import type { QuestionSpec } from '../runs/model/events';
import { readBytes } from '../util/files';
import { computeDigest } from '../util/text';
import { listEditedOverlaySettings } from '../verification/findings';
import { putFile } from '../worktrees/files';
import { moveWorktreeTo } from '../worktrees/move';
import { saveTree, snapshotWorktree } from '../worktrees/snapshot';
import { toAbsolutePath, toRepositoryPath } from '../worktrees/workspace';

export const computeWorkRevision = ({ run }: RunReader, tree: string): string =>
  computeDigest(`${run.iteration} ${tree}`);

/** Saves unaccepted work, with any edits to overlay plans, and resolves to its revision and diff. */
export async function saveUnaccepted(
  ctx: RunReader,
  tree: string,
  fingerprints: Fingerprints,
): Promise<Required<Pick<QuestionSpec, 'revision' | 'diff'>>> {
  const workspace = getWorkspace(ctx);
  const from = getRunPosition(ctx.run).commit;
  const edited = listEditedOverlaySettings(workspace, fingerprints.hasChanged);
  const edits = new Map(
    edited.map(({ path }) => [toRepositoryPath(workspace, path), readBytes(toAbsolutePath(workspace, path))]),
  );
  const fullTree = await editTree(workspace.root, tree, edits);
  const to = await saveTree(workspace, fullTree, from, `iteration-${ctx.run.iterations.at(-1)?.number ?? 0}`);
  return { revision: computeWorkRevision(ctx, fullTree), diff: { from, to } };
}

/** Saves the current work, then resets the worktree to its state before that work. */
export async function dropWork(ctx: RunReader, fingerprints: Fingerprints): Promise<void> {
  const workspace = getWorkspace(ctx);
  const { tree } = await snapshotWorktree(workspace, getRunPosition(ctx.run));
  await saveUnaccepted(ctx, tree, fingerprints);
  for (const { path } of listEditedOverlaySettings(workspace, fingerprints.hasChanged)) {
    putFile(toAbsolutePath(workspace, path), readBytes(getBaseCopyPath(workspace, path)));
  }
  await moveWorktreeTo(workspace, getRunPosition(ctx.run), { discard: true });
}
