// Computes the edits that a merge or its undo makes to plans that have no summary, and record their own progress.
import path from 'node:path';
import { readBlob } from '../../git/objects';
import { readStatus } from '../../git/status';
import type { FileEdit } from '../../planning/overlay/edits';
import { createPlanMatcher } from '../../planning/plan-matcher';
import { getPlanFormat } from '../../plans/formats/registry';
import type { Plan } from '../../plans/model/types';
import { editPlainText } from '../../plans/parsing/plain-text';
import { listRunWithDescendants, type RunReader } from '../../run-context/context';
import { getOriginDirectory } from '../../runs/model/paths';
import { readBytes } from '../../util/files';
import { findBranchCheckout } from '../../worktrees/branches';
import { toRepositoryPath } from '../../worktrees/workspace';

/** A plan is edited in `tree` if that has it and the user has not modified it; otherwise in the checkout. */
export async function buildCheckboxEdits(
  ctx: RunReader,
  { tree, plans }: { tree: string; plans: Plan[] },
  isUndo: boolean,
): Promise<(FileEdit & { committed: boolean })[]> {
  const { origin } = ctx.run;
  const findPlan = createPlanMatcher(plans);
  const edits: (FileEdit & { committed: boolean })[] = [];
  for (const run of listRunWithDescendants(ctx)) {
    if (!run.plan || run.plan.summaryPath) continue;
    const file = findPlan(run)?.path ?? run.plan.path;
    const gitPath = toRepositoryPath(origin, file);
    const isModified =
      (await findBranchCheckout(origin.checkout, origin.branch)) === origin.checkout &&
      (await readStatus(origin.checkout, ['--', `:(literal)${gitPath}`])).entries.length > 0;
    const blob = isModified ? null : await readBlob(origin.checkout, tree, gitPath);
    const before = blob ?? readBytes(path.join(getOriginDirectory(origin), file));
    if (!before) continue;
    const tasks = run.spec.tasks.flatMap(({ name, text, ticked }) => (ticked ? [] : { name, text, done: !isUndo }));
    const after = editPlainText(before, (text) => getPlanFormat(file).renderProgress(text, tasks));
    if (!after.equals(before)) edits.push({ file, before, after, committed: blob !== null });
  }
  return edits;
}
