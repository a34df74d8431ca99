// Updates the progress files that git tracks, in the tree of a merge or its undo.
import { editTree, listChangedFiles } from '../../git/objects';
import { findMergeBase } from '../../git/repository';
import { isUatFile } from '../../plans/formats/gsd/documents/uat';
import { isStateFile, isVerificationFile } from '../../plans/formats/gsd/paths';
import { isProgressFile } from '../../plans/formats/registry';
import { listRunWithDescendants, recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import type { MergeResult } from '../../runs/model/events';
import type { Run } from '../../runs/model/model';
import { toRepositoryPath } from '../../worktrees/workspace';
import { type MergedTree, restoreFilesFrom } from '../history/changes';
import { buildCheckboxEdits } from './checkbox-edits';
import { buildProgressEdits, buildReportEdits, type MergedPlanning, readMergedPlanning } from './progress-edits';

/** Lists the run's summaries and reports in a directory that the user has deleted, which they would recreate. */
function listOrphanedFiles(ctx: RunWriter, { inTree, plans }: MergedPlanning): string[] {
  const members = listRunWithDescendants(ctx);
  const isRunReport = (file: string): boolean =>
    isVerificationFile(file) || members.some(({ plan }) => plan?.summaryPath === file);
  const directories = new Set(members.flatMap(({ plan }) => plan?.folder ?? []));
  return [...directories].flatMap((directory) => {
    const files = [...inTree].filter((file) => file.startsWith(`${directory}/`));
    if (!files.length || !files.every(isRunReport) || plans.some((plan) => plan.folder === directory)) return [];
    recordNotice(
      ctx,
      `${directory} was deleted from ${ctx.run.origin.branch}, so what the run wrote there is only in the merge's second parent.`,
    );
    return files;
  });
}

/** With `isArchived`, only the plans' own checkboxes are updated. */
export async function updateProgressFiles(
  ctx: RunWriter,
  tree: string,
  { isUndo = false, isArchived = false } = {},
): Promise<string> {
  const { origin } = ctx.run;
  const snapshot = await readMergedPlanning(ctx, tree);
  const buildEdits = isArchived ? buildCheckboxEdits : buildProgressEdits;
  const progressEdits = (await buildEdits(ctx, snapshot, isUndo)).filter(({ committed }) => committed);
  const edits = [...progressEdits, ...listOrphanedFiles(ctx, snapshot).map((file) => ({ file, after: null }))];
  return editTree(
    origin.checkout,
    tree,
    new Map(edits.map(({ file, after }) => [toRepositoryPath(origin, file), after])),
  );
}

/** STATE.md is ignored, since every merge gives it a new timestamp. */
export async function needsProgressUpdate(ctx: RunWriter, commit: string): Promise<boolean> {
  const progressEdits = await buildProgressEdits(ctx, await readMergedPlanning(ctx, commit), false);
  return progressEdits.some(({ file }) => !isStateFile(file));
}

/** Lists the tracked reports in `commit` that differ from the journal. */
export async function listOutdatedReports(ctx: RunReader, commit: string): Promise<string[]> {
  const reportEdits = await buildReportEdits(ctx, await readMergedPlanning(ctx, commit), false);
  return reportEdits.flatMap(({ file, committed }) => (committed ? file : []));
}

/**
 * Returns the progress files among `files` that the run's own work did not change, so that a merge can only have
 * updated their progress.
 */
export async function filterProgressOnlyFiles(
  { origin }: Run,
  { source, changes }: MergeResult,
  files: string[],
): Promise<string[]> {
  const progressFiles = files.filter((file) => isProgressFile(file) || isUatFile(file));
  const fork = progressFiles.length && changes[0] && (await findMergeBase(origin.checkout, changes[0].from, source));
  if (!fork) return [];
  const changedByRun = (await listChangedFiles(origin.checkout, fork, source)).map((file) => file.path);
  return progressFiles.filter((file) => !changedByRun.includes(file));
}

/**
 * A merge's progress updates conflict with those of any later merge. Such files are kept as in `onto`, to be updated
 * again.
 */
export async function dropStaleProgressEdits(
  run: Run,
  mergeResult: MergeResult,
  onto: string,
  merged: MergedTree,
): Promise<MergedTree> {
  const progressOnlyFiles = await filterProgressOnlyFiles(run, mergeResult, merged.conflicts);
  return progressOnlyFiles.length ? restoreFilesFrom(run.origin.checkout, onto, progressOnlyFiles, merged) : merged;
}
