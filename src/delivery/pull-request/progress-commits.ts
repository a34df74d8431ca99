// The updates that Merge would make to GSD's progress files are committed on the branch, since the merge happens on
// GitHub.
import { createBranchCommit, listCommits, resolveTree } from '../../git/objects';
import { renderCommitMessage } from '../../jobs/commit';
import { getCommitScope } from '../../jobs/repair';
import { isUatFile } from '../../plans/formats/gsd/documents/uat';
import { isProgressFile } from '../../plans/formats/registry';
import type { RunWriter } from '../../run-context/context';
import { findOpenRound } from '../../runs/model/pull-request';
import { type MergedTree, restoreFilesFrom } from '../history/changes';
import { listOutdatedReports, needsProgressUpdate, updateProgressFiles } from '../progress/progress-files';
import { advanceRunBranch, requireNoEdits } from './branch';

const SUBJECT = 'record the progress';

export async function commitProgressFiles(ctx: RunWriter): Promise<void> {
  const { worktree, head } = ctx.run;
  const before = await resolveTree(worktree, head);
  const tree = await updateProgressFiles(ctx, before);
  if (tree === before) return;
  await requireNoEdits(ctx);
  const message = renderCommitMessage(ctx, `docs(${getCommitScope(ctx.run)}): ${SUBJECT}`).trim();
  await advanceRunBranch(ctx, await createBranchCommit(worktree, tree, [head], message), { isProgressOnly: true });
}

/** For work that has joined the branch, or answers that were given, since it was pushed. */
export async function refreshProgressFiles(ctx: RunWriter): Promise<void> {
  const { head, pushed, pendingMerge } = ctx.run;
  if (pendingMerge || findOpenRound(ctx.run)) return;
  const isOutdated =
    head === pushed ? (await listOutdatedReports(ctx, head)).length > 0 : await needsProgressUpdate(ctx, head);
  if (isOutdated) await commitProgressFiles(ctx);
}

/**
 * The run's progress updates conflict with those of any other merge into the base. Such files are taken from `base`,
 * and updated again.
 */
export async function resolveProgressConflicts(ctx: RunWriter, base: string, merged: MergedTree): Promise<MergedTree> {
  const { worktree, head } = ctx.run;
  const progressOnlyFiles: string[] = [];
  for (const file of merged.conflicts.filter((conflict) => isProgressFile(conflict) || isUatFile(conflict))) {
    const revListArgs = [
      '--no-merges',
      '--invert-grep',
      `--grep=${SUBJECT}`,
      `${base}..${head}`,
      '--',
      `:(literal)${file}`,
    ];
    if (!(await listCommits(worktree, revListArgs)).length) progressOnlyFiles.push(file);
  }
  if (!progressOnlyFiles.length) return merged;
  const { tree, conflicts } = await restoreFilesFrom(worktree, base, progressOnlyFiles, merged);
  return { tree: await updateProgressFiles(ctx, tree), conflicts };
}
