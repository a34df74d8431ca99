// Restores overlay files deleted by `git clean` or by the removal of a worktree, which git cannot recover.
import path from 'node:path';
import { isPlanPath } from '../plans/formats/gsd/discover';
import { isLearningsFile, isReportFile } from '../plans/formats/gsd/paths';
import { recordNotice, type RunReader, type RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Run } from '../runs/model/model';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { listChildRuns } from '../runs/model/tree';
import { tryLstat } from '../util/files';
import { formatList } from '../util/format';
import { copyFile } from '../worktrees/files';
import { isNamed, toAbsolutePath } from '../worktrees/workspace';
import { copyMissingFiles, getBaseCopyPath, listPlanningFiles } from './overlay/copy-overlay';
import { applyEdits, type FileEdit } from './overlay/edits';
import { updateFingerprints } from './overlay/fingerprints';
import { deleteSavedEdit, listStoredFiles, saveOverlayEdits, type StoredFile } from './overlay/saved-copies';

/** Restoring a withdrawn summary would mark the plan as done. */
const isWithdrawnSummary = (run: Run, file: string): boolean =>
  run.kind === 'plan' && !run.summarised && file === run.plan.summaryPath;

/** A task may delete what its plan names. */
const isNamedByPlan = ({ spec }: Run, file: string): boolean =>
  isNamed([...spec.files, ...spec.tasks.flatMap(({ files }) => files)], file);

/** A run may rename or delete a note that it created. */
const isRunCreatedNote = ({ file, isNew }: StoredFile): boolean =>
  isNew && !isPlanPath(file) && !isReportFile(file) && !isLearningsFile(file);

/**
 * While a phase has other plans, its planner may delete files that it wrote, and the user may delete a plan that has
 * not begun.
 */
function isDeletablePlanFile(ctx: RunReader, { file, isNew }: StoredFile): boolean {
  const { run, services } = ctx;
  if (!run.phase || !isNew) return false;
  const workspace = getWorkspace(ctx);
  const hasBegun = listChildRuns(run, services.getRun).some(({ plan, iteration }) => plan?.path === file && iteration);
  if (run.children.length && (hasBegun || !isPlanPath(file))) return false;
  return listPlanningFiles(workspace.overlay, toAbsolutePath(workspace)).some(
    (other) => isPlanPath(other) && !tryLstat(getBaseCopyPath(workspace, other)),
  );
}

function restoreFiles(ctx: RunWriter, missingFiles: StoredFile[]): void {
  const workspace = getWorkspace(ctx);
  const restorable = missingFiles.filter(({ file }) => !isWithdrawnSummary(ctx.run, file));
  for (const { file } of missingFiles) if (isWithdrawnSummary(ctx.run, file)) deleteSavedEdit(workspace, file);
  if (!restorable.length) return;
  for (const { file, copyPath } of restorable) copyFile(copyPath, toAbsolutePath(workspace, file));
  const files = restorable.map(({ file }) => file);
  const job = ctx.run.iterations.at(-1)?.job;
  if (job) updateFingerprints(workspace, job, files);
  recordNotice(ctx, `Restored what was deleted from the worktree, and is not in git: ${formatList(files, 3)}.`);
}

/** For a recreated worktree. Overwrites files that git also has, since git's version is older. */
export function restoreWholeOverlay(ctx: RunWriter): void {
  restoreFiles(ctx, listStoredFiles(getWorkspace(ctx)));
}

/** Restores missing planning files, unless every one of them may have been deleted intentionally. */
export function restoreOverlay(ctx: RunWriter): void {
  const workspace = getWorkspace(ctx);
  if (!ctx.run.hasWorktree || !tryLstat(path.join(workspace.root, '.git'))) return;
  const missingFiles = listStoredFiles(workspace).filter(({ file }) => !tryLstat(toAbsolutePath(workspace, file)));
  const isIntendedDeletion = (storedFile: StoredFile): boolean =>
    isWithdrawnSummary(ctx.run, storedFile.file) ||
    isNamedByPlan(ctx.run, storedFile.file) ||
    isRunCreatedNote(storedFile) ||
    isDeletablePlanFile(ctx, storedFile);
  if (!missingFiles.every(isIntendedDeletion)) return restoreFiles(ctx, missingFiles);
  for (const { file } of missingFiles) deleteSavedEdit(workspace, file);
}

/** An agent's `git clean` also deletes copied files, such as `.env`, that the checks need. */
export function restoreAfterAgent(ctx: RunWriter): void {
  const { run } = ctx;
  restoreOverlay(ctx);
  copyMissingFiles(
    getWorkspace(ctx),
    getOriginDirectory(run.origin),
    run.overlay.files.filter((file) => !isNamedByPlan(run, file)),
  );
}

/** Applies another run's planning file edits to `group`. Resolves to one message per conflict. */
export async function applyEditsToGroup(group: RunWriter, edits: FileEdit[]): Promise<string[]> {
  restoreOverlay(group);
  const conflictMessages = await applyEdits(getProjectDirectory(group.run), edits);
  saveOverlayEdits(getWorkspace(group));
  return conflictMessages;
}
