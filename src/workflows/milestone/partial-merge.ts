// Merges finished phases early. They are split off as a separate run, to which Merge, Undo and Clean apply as to any
// other. They need their own id, worktree, conflict gate and delivery while the milestone continues.
import { findLatestMergePoint, type MergePoint } from '../../delivery/merge/merge-point';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { applyEditsToGroup } from '../../planning/restore-overlay';
import type { RunContext } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import type { MilestoneRun, Run } from '../../runs/model/model';
import { formatRunLabel, isClosed } from '../../runs/model/queries';
import { filterPartialMerges, listChildIds, listChildRuns } from '../../runs/model/tree';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { discardRun } from '../worktree/clean';
import { prepareWorktree } from '../worktree/prepare-worktree';
import { RunFactory } from '../worktree/run-factory';

async function createPartialMergeRun(
  ctx: RunContext<MilestoneRun>,
  { commit, phases }: MergePoint,
): Promise<RunContext> {
  const { id, origin, title, milestone, base, overlay } = ctx.run;
  const numbers = phases.flatMap(({ phase }) => phase?.number ?? []);
  const factory = await RunFactory.open(ctx.services, origin, ctx.config);
  const partialMerge = factory.createRun({ kind: 'milestone' }, 'phases', {
    title,
    milestone: { ...milestone, part: { of: id, phases: numbers } },
  });
  partialMerge.record({ type: 'generated', base, overlay });
  partialMerge.record({ type: 'cleaned' });
  partialMerge.record({ type: 'recorded', commit });
  await prepareWorktree(partialMerge);
  const isPhaseFile = (file: string): boolean => phases.some(({ phase }) => file.startsWith(`${phase?.folder}/`));
  await applyEditsToGroup(
    partialMerge,
    listOverlayEdits(getWorkspace(ctx)).filter(({ file }) => isPhaseFile(file)),
  );
  partialMerge.record({ type: 'state', state: 'done', reason: '' });
  partialMerge.record({ type: 'enlisted', runs: phases.map((phase) => phase.id) });
  return partialMerge;
}

/** Moves the phases from the milestone to `partialMerge`. Idempotent. */
function transferPhases(ctx: RunContext<MilestoneRun>, partialMerge: Run): void {
  const phaseIds = listChildIds(partialMerge);
  if (!ctx.run.children.some((id) => phaseIds.includes(id))) return;
  for (const id of phaseIds) ctx.services.getContext(id).record({ type: 'joined', parent: partialMerge.id });
  ctx.record({ type: 'enlisted', runs: ctx.run.children.filter((id) => !phaseIds.includes(id)) });
}

/** Finds the partial merge that was split off and is not merged yet. */
export async function findPendingPartialMerge(ctx: RunContext<MilestoneRun>): Promise<RunContext | null> {
  const pendingRun = filterPartialMerges(ctx.run, ctx.services.listRuns()).findLast(
    (partialMerge) => !isClosed(partialMerge),
  );
  const partialMerge = pendingRun && ctx.services.getContext(pendingRun.id);
  if (!partialMerge) return null;
  // A crash interrupted its creation.
  if (!listChildIds(partialMerge.run).length) return discardRun(partialMerge).then(() => findPendingPartialMerge(ctx));
  transferPhases(ctx, partialMerge.run);
  return partialMerge;
}

export async function createPartialMerge(ctx: RunContext<MilestoneRun>, allowUnreviewed = false): Promise<RunContext> {
  await prepareWorktree(ctx);
  const point = await findLatestMergePoint(ctx.run, ctx.services.getRun, allowUnreviewed);
  if (!point) {
    const integratedPhases = listChildRuns(ctx.run, ctx.services.getRun).filter(({ integrated }) => integrated);
    throw new RalphError(
      'review',
      `Nothing can be merged yet: the review of ${formatList(integratedPhases.map(formatRunLabel))} has unanswered items. Answer them, or pass --allow-unreviewed.`,
    );
  }
  const partialMerge = await createPartialMergeRun(ctx, point);
  transferPhases(ctx, partialMerge.run);
  return partialMerge;
}
