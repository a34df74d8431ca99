// Computes the edits that a merge or its undo makes to the progress files and reports.
import path from 'node:path';
import { listTree, readBlobs } from '../../git/objects';
import { readStatus } from '../../git/status';
import { loadBranchPlanning } from '../../planning/origin-planning';
import type { FileEdit } from '../../planning/overlay/edits';
import { createPlanMatcher } from '../../planning/plan-matcher';
import { isUserSetupFile } from '../../plans/formats/gsd/paths';
import { buildProgressFileEdits, type ProgressFileEdit } from '../../plans/formats/gsd/progress/edits';
import { isProgressFile } from '../../plans/formats/registry';
import { editPlainText, readPlainText } from '../../plans/parsing/plain-text';
import { readPlans } from '../../plans/project';
import { toPlainText } from '../../plans/model/normalize-text';
import type { Plan } from '../../plans/model/types';
import { listRunWithDescendants, recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { readBytes } from '../../util/files';
import { formatLocalDate } from '../../util/format';
import { decodeText } from '../../util/text';
import { findBranchCheckout } from '../../worktrees/branches';
import { isKeptOutOfGit, PLANNING } from '../../worktrees/overlay-paths';
import { toRepositoryPath } from '../../worktrees/workspace';
import { buildCheckboxEdits } from './checkbox-edits';
import { listReports } from './reports';

/** The state of the planning files once `tree` is merged. Paths are relative to the project root. */
export interface MergedPlanning {
  tree: string;
  inTree: Set<string>;
  plans: Plan[];
  /** False if the user's version of `file` is not committed. */
  isCommitted: (file: string) => boolean;
}

export const listMergedPlanPaths = (ctx: RunReader): string[] =>
  listRunWithDescendants(ctx).flatMap(({ plan }) => plan?.path ?? []);

export async function readMergedPlanning(ctx: RunReader, tree: string): Promise<MergedPlanning> {
  const { origin, overlay } = ctx.run;
  const planning = toRepositoryPath(origin, PLANNING);
  const toProjectRelative = (file: string): string => `${PLANNING}${file.slice(planning.length)}`;
  const inTree = new Set((await listTree(origin.checkout, tree, [planning])).map(toProjectRelative));
  const onBranch = (await findBranchCheckout(origin.checkout, origin.branch)) === origin.checkout;
  const status = onBranch ? await readStatus(origin.checkout, ['--', `:(literal)${planning}`]) : null;
  const edited = new Set(status?.entries.map((entry) => toProjectRelative(entry.path)));

  // The branch may be behind `tree`, and the worktree may be missing plans written since, or have some
  // that were deleted.
  const merged = new Set(listMergedPlanPaths(ctx));
  const worktreePlans = readPlans(getProjectDirectory(ctx.run)).filter(
    (plan) => inTree.has(plan.path) || (isKeptOutOfGit(overlay, plan.path) && merged.has(plan.path)),
  );
  const branchPlans = (await loadBranchPlanning(origin)).readPlans();
  const byPath = new Map([...worktreePlans, ...branchPlans].map((plan) => [plan.path, plan]));
  const plans = [...byPath.values()].map((plan) =>
    plan.summaryPath && inTree.has(plan.summaryPath) && !edited.has(plan.summaryPath) ? { ...plan, done: true } : plan,
  );
  return { tree, inTree, plans, isCommitted: (file) => !isKeptOutOfGit(overlay, file) && !edited.has(file) };
}

/** Whether `file`, which may be new, belongs in the tree: git tracks its directory, and the user has not edited it. */
function belongsInTree({ inTree, isCommitted }: MergedPlanning, file: string): boolean {
  const prefix = `${path.posix.dirname(file)}/`;
  return isCommitted(file) && (inTree.has(file) || inTree.values().some((other) => other.startsWith(prefix)));
}

interface ProgressEdit extends FileEdit {
  committed: boolean;
}

/**
 * Maps old to new paths of plans and their directories, where the user has renamed a directory and the summaries have
 * moved with it.
 */
function findMovedPaths(ctx: RunReader, { inTree, plans }: MergedPlanning): Map<string, string> {
  const findPlan = createPlanMatcher(plans);
  const moves = new Map<string, string>();
  for (const run of listRunWithDescendants(ctx)) {
    const moved = findPlan(run);
    if (!run.plan || !moved || moved.archived || !(moved.done || inTree.has(moved.summaryPath ?? ''))) continue;
    moves.set(run.plan.path, moved.path).set(run.plan.folder, moved.folder);
  }
  return moves;
}

/** Reports follow their plans: into a renamed directory, and not into one that is deleted or archived. */
export async function buildReportEdits(
  ctx: RunReader,
  snapshot: MergedPlanning,
  isUndo: boolean,
): Promise<ProgressEdit[]> {
  const { origin } = ctx.run;
  const moves = findMovedPaths(ctx, snapshot);
  const reports = listReports(ctx, isUndo).flatMap((report) => {
    const directory = moves.get(report.directory) ?? report.directory;
    if (!snapshot.plans.some((plan) => plan.folder === directory && plan.summaryPath)) return [];
    const file = report.file.replace(report.directory, () => directory);
    return { ...report, file, committed: belongsInTree(snapshot, file) };
  });
  const blobs = await readBlobs(
    origin.checkout,
    reports.map(({ file }) => `${snapshot.tree}:${toRepositoryPath(origin, file)}`),
  );
  return reports.flatMap(({ file, committed, creates, render }, index) => {
    const before = committed ? (blobs[index] ?? null) : readBytes(path.join(getOriginDirectory(origin), file));
    // A blob that exceeds the read limit is null too.
    const mayCreate = creates === 'always' || (creates === 'if-untracked' && !committed);
    if (!before && (!mayCreate || snapshot.inTree.has(file))) return [];
    const after = editPlainText(before ?? Buffer.alloc(0), render);
    return before?.equals(after) ? [] : { file, before, after, committed };
  });
}

export async function buildProgressEdits(
  ctx: RunWriter,
  snapshot: MergedPlanning,
  isUndo: boolean,
): Promise<ProgressEdit[]> {
  const { tree, inTree, isCommitted } = snapshot;
  const { origin } = ctx.run;
  const toCheckoutPath = (file: string): string => path.join(getOriginDirectory(origin), file);
  const committedFiles = [...inTree].filter(
    (file) => (isProgressFile(file) || isUserSetupFile(file)) && isCommitted(file),
  );
  const contents = await readBlobs(
    origin.checkout,
    committedFiles.map((file) => `${tree}:${toRepositoryPath(origin, file)}`),
    Infinity,
  );
  const blobs = new Map(committedFiles.map((file, index) => [file, contents[index]]));

  const moves = findMovedPaths(ctx, snapshot);
  const edits = buildProgressFileEdits({
    plans: snapshot.plans,
    merged: listMergedPlanPaths(ctx).map((file) => moves.get(file) ?? file),
    verified: listRunWithDescendants(ctx).flatMap((run) =>
      run.phase && run.verification?.accepted ? (moves.get(run.phase.folder) ?? run.phase.folder) : [],
    ),
    date: formatLocalDate(),
    time: new Date().toISOString(),
    isUndo,
    readFile: (file) => {
      const blob = blobs.get(file);
      return blob ? toPlainText(decodeText(blob)) : readPlainText(toCheckoutPath(file));
    },
  });
  const planningRootEdits = edits.flatMap(({ file, edit, creates }: ProgressFileEdit) => {
    const before = blobs.get(file) ?? readBytes(toCheckoutPath(file));
    if (!before && !creates) return [];
    const after = editPlainText(before ?? Buffer.alloc(0), (text) => {
      const { text: edited, note } = edit(text);
      if (note && !isUndo) recordNotice(ctx, note);
      return edited;
    });
    const committed = blobs.has(file) || (!before && belongsInTree(snapshot, file));
    return before?.equals(after) ? [] : { file, before, after, committed };
  });
  return [
    ...planningRootEdits,
    ...(await buildReportEdits(ctx, snapshot, isUndo)),
    ...(await buildCheckboxEdits(ctx, snapshot, isUndo)),
  ];
}
