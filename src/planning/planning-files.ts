// The planning files that the loop maintains in a worktree.
import fs from 'node:fs';
import path from 'node:path';
import { readBlob } from '../git/objects';
import { isSummaryFile, PROGRESS_FILES } from '../plans/formats/gsd/paths';
import { getPlanFormat } from '../plans/formats/registry';
import { isTaskPlan } from '../plans/formats/task';
import { editPlainText } from '../plans/parsing/plain-text';
import { recordNotice, type RunReader, type RunWriter } from '../run-context/context';
import { getWorkspace, loadRunTemplates } from '../run-context/locations';
import type { PlanRun } from '../runs/model/model';
import { isAccepted } from '../runs/model/queries';
import { listDirectory, readBytes, readText } from '../util/files';
import { decodeText } from '../util/text';
import { putFile } from '../worktrees/files';
import { isOverlay, LEARNINGS } from '../worktrees/overlay-paths';
import { saveFile } from '../worktrees/snapshot';
import { computeFingerprint, hasBlankLearnings, toAbsolutePath, toRepositoryPath } from '../worktrees/workspace';
import { getLoopFiles } from './loop-files';
import { getBaseCopyPath } from './overlay/copy-overlay';
import type { Fingerprints } from './overlay/fingerprints';

/** Gives agents headings to write under. Until one does, the file is not committed. */
export function ensureLearnings(ctx: RunWriter<PlanRun>): void {
  const { learnings } = getLoopFiles(ctx.run);
  const file = toAbsolutePath(getWorkspace(ctx), learnings);
  if (fs.existsSync(file) || !fs.existsSync(ctx.run.worktree)) return;
  putFile(file, loadRunTemplates(ctx.run).render('LEARNINGS.md'));
  ctx.record({ type: 'byproducts', files: { [learnings]: computeFingerprint(file) } });
}

/**
 * Removes an unused LEARNINGS.md, which would show in Source Control as the run's work. It is recreated for the next
 * agent.
 */
export async function dropBlankLearnings(ctx: RunReader<PlanRun>): Promise<void> {
  const workspace = getWorkspace(ctx);
  const file = toAbsolutePath(workspace, LEARNINGS);
  if (!fs.existsSync(file) || !hasBlankLearnings(workspace)) return;
  if (!(await readBlob(workspace.root, 'HEAD', toRepositoryPath(workspace, LEARNINGS)))) putFile(file, null);
}

/** Sets a checklist plan's checkboxes to match the journal, and also checks the one at `extraTaskIndex`. */
export function syncCheckboxes(ctx: RunReader<PlanRun>, extraTaskIndex?: number): void {
  const { spec, plan, tasks } = ctx.run;
  const file = spec.checklist && toAbsolutePath(getWorkspace(ctx), plan.path);
  const before = file && readBytes(file);
  if (!before) return;
  const completions = spec.tasks.map(({ name, text }, index) => ({
    name,
    text,
    done: isAccepted(tasks[index] ?? { state: 'pending' }) || index === extraTaskIndex,
  }));
  const after = editPlainText(before, (text) => getPlanFormat(plan.path).renderProgress(text, completions));
  if (after !== before) putFile(file, after);
}

/** Reads a planning file as it was at `commit`, or as the overlay supplied it. */
export async function readOriginalFile(ctx: RunReader<PlanRun>, file: string, commit: string): Promise<Buffer | null> {
  const workspace = getWorkspace(ctx);
  return isOverlay(workspace, file)
    ? readBytes(getBaseCopyPath(workspace, file))
    : readBlob(workspace.root, commit, toRepositoryPath(workspace, file));
}

/**
 * Lists the summaries next to the plan and GSD's progress files above it, except those that the plan itself names. A
 * plan that has no summary records its own completion.
 */
export function listCompletionFiles(ctx: RunReader<PlanRun>): string[] {
  const { plan, spec } = ctx.run;
  if (!plan.summaryPath) return isTaskPlan(plan) ? [] : [plan.path];
  const directory = path.posix.dirname(plan.summaryPath);
  const summaries = listDirectory(toAbsolutePath(getWorkspace(ctx), directory))
    .filter(isSummaryFile)
    .map((name) => `${directory}/${name}`);
  const progressFiles = PROGRESS_FILES.map((name) => path.posix.join(plan.folder, '../..', name));
  return [
    ...summaries,
    ...progressFiles.filter((file) => fs.existsSync(toAbsolutePath(getWorkspace(ctx), file))),
  ].filter((file) => !spec.files.includes(file));
}

/** These files mark work as done, so an agent's unrequested changes to them are backed up under a ref and reverted. */
export async function revertCompletionFiles(
  ctx: RunWriter<PlanRun>,
  changed: Fingerprints['hasChanged'] = () => true,
): Promise<void> {
  const { head, plan } = ctx.run;
  const explanation = plan.summaryPath
    ? "the runner writes a plan's summary after its last task, and the progress files at the merge"
    : 'agents do not edit the plan, and the merge updates its checkboxes';
  const workspace = getWorkspace(ctx);
  for (const summary of listCompletionFiles(ctx).filter(changed)) {
    const file = toAbsolutePath(workspace, summary);
    const original = await readOriginalFile(ctx, summary, head);
    if (original && decodeText(original) === readText(file)) continue;
    const ref = await saveFile(workspace, head, summary, 'summary');
    putFile(file, original);
    recordNotice(ctx, `${summary} was backed up in ${ref}: ${explanation}.`);
  }
}
