// Updates the progress files that git does not track, in the user's checkout.
import path from 'node:path';
import { listTree } from '../../git/objects';
import { resolveRevision } from '../../git/repository';
import {
  appendCheckoutEdits,
  copyOverlayToCheckout,
  revertOverlayInCheckout,
} from '../../planning/overlay/checkout-sync';
import { listPlanningFiles } from '../../planning/overlay/copy-overlay';
import type { FileEdit } from '../../planning/overlay/edits';
import { isRoadmapFile } from '../../plans/formats/gsd/paths';
import { recordNotice, type RunContext, type RunReader, type RunWriter } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import { formatOutdatedFiles } from '../../runs/model/queries';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { tryLstat } from '../../util/files';
import { toRepositoryPath } from '../../worktrees/workspace';
import { buildCheckboxEdits } from './checkbox-edits';
import { type DeliveredReports, listDeliveredReports } from './delivered-reports';
import { buildProgressEdits, buildReportEdits, listMergedPlanPaths, readMergedPlanning } from './progress-edits';

/**
 * After an answer on a merged run, updates the reports that git does not track. Tracked ones wait for Merge, since
 * nothing else moves the user's branch. Resolves to messages for the user.
 */
export async function updateMergedReports(ctx: RunWriter): Promise<string[]> {
  const { origin, pullStatus, head } = ctx.run;
  // The user's branch may not have the pull request's commits yet.
  const isMergedRemotely = pullStatus?.state === 'merged';
  const tip = isMergedRemotely ? head : await resolveRevision(origin.checkout, `refs/heads/${origin.branch}`);
  const edits = tip ? await buildReportEdits(ctx, await readMergedPlanning(ctx, tip), false) : [];
  const untrackedEdits = edits.filter(({ committed }) => !committed);
  const messages = await appendCheckoutEdits(getWorkspace(ctx), getOriginDirectory(origin), untrackedEdits);
  if (untrackedEdits.length) messages.push(`Updated ${untrackedEdits.map(({ file }) => file).join(', ')}.`);
  const files = edits.flatMap(({ file, committed }) => (committed ? file : []));
  if (!files.length) return messages;
  if (isMergedRemotely)
    return [...messages, `The pull request was merged without this answer. Enter it in ${files.join(', ')} too.`];
  ctx.record({ type: 'progress-outdated', files });
  return [...messages, formatOutdatedFiles(files)];
}

async function listUncommittedProgressEdits(
  ctx: RunWriter,
  commit: string,
  { isUndo = false, isArchived = false } = {},
): Promise<FileEdit[]> {
  const buildEdits = isArchived ? buildCheckboxEdits : buildProgressEdits;
  const progressEdits = await buildEdits(ctx, await readMergedPlanning(ctx, commit), isUndo);
  return progressEdits.flatMap(({ committed, ...edit }) => (committed ? [] : edit));
}

/**
 * Returns the run's roadmap if git does not track it and it has been removed from the checkout since the run started,
 * for example by a stash.
 */
async function findMissingRoadmap(ctx: RunReader, commit: string): Promise<string | undefined> {
  const { origin, overlay } = ctx.run;
  const isRunRoadmap = (file: string): boolean =>
    isRoadmapFile(file) && listMergedPlanPaths(ctx).some((plan) => plan.startsWith(`${path.posix.dirname(file)}/`));
  const file = listPlanningFiles(overlay, getProjectDirectory(ctx.run)).findLast(isRunRoadmap);
  if (!file || tryLstat(path.join(getOriginDirectory(origin), file))) return undefined;
  return (await listTree(origin.checkout, commit, [toRepositoryPath(origin, file)])).length ? undefined : file;
}

const listOtherBranchReports = ({ run: { origin }, services }: RunReader): DeliveredReports[] =>
  listDeliveredReports(services, origin).filter(({ run }) => run.origin.branch !== origin.branch);

/** Splits the reports of merges into other branches by whether all those merges have been undone. */
function classifyOtherBranchReports(ctx: RunReader): { obsoleteFiles: string[]; sharedFiles: string[] } {
  const reports = listOtherBranchReports(ctx);
  const sharedFiles = reports.flatMap(({ run, files }) => (run.state === 'merged' ? files : []));
  const obsoleteFiles = reports.flatMap(({ files }) => files).filter((file) => !sharedFiles.includes(file));
  return { obsoleteFiles, sharedFiles };
}

/**
 * Untracked progress files are shared by all branches, so an undo also unmarks a plan that another branch still has. This
 * marks it again, and stores the edits with that branch's run, whose own undo then reverts them.
 */
async function reapplyOtherBranchProgress(ctx: RunContext, options: { isArchived: boolean }): Promise<string[]> {
  const planPaths = new Set(listMergedPlanPaths(ctx));
  const messages: string[] = [];
  for (const { run } of listOtherBranchReports(ctx).filter((reports) => reports.run.state === 'merged')) {
    const other = ctx.services.getContext(run.id);
    const { origin, pullStatus, head, delivery } = other.run;
    if (!delivery || !listMergedPlanPaths(other).some((planPath) => planPaths.has(planPath))) continue;
    // The merge commit of a pull request may not have been fetched.
    const commit = pullStatus?.state === 'merged' ? head : delivery.commit;
    const edits = await listUncommittedProgressEdits(other, commit, options);
    messages.push(...(await appendCheckoutEdits(getWorkspace(other), getOriginDirectory(origin), edits)));
  }
  return messages;
}

/**
 * Copies to the user's checkout what no commit contains: the untracked planning files, and their progress updates.
 * Resolves to the reason if the progress updates are still pending.
 */
export async function copyProgressToCheckout(ctx: RunWriter, mergeCommit: string): Promise<string | undefined> {
  const missing = await findMissingRoadmap(ctx, mergeCommit);
  const listProgressEdits = async (): Promise<FileEdit[]> =>
    missing ? [] : listUncommittedProgressEdits(ctx, mergeCommit);
  // A plan that was merged into another branch first already has a summary in the checkout.
  const reportsOfOtherRuns = listOtherBranchReports(ctx).flatMap(({ listUnedited }) => listUnedited());
  for (const message of await copyOverlayToCheckout(
    getWorkspace(ctx),
    getOriginDirectory(ctx.run.origin),
    reportsOfOtherRuns,
    listProgressEdits,
  ))
    recordNotice(ctx, message, true);
  return (
    missing &&
    `The planning files do not show it yet, as your checkout is missing ${missing}. Put that back, and merge again.`
  );
}

/**
 * Reverts the changes that `copyProgressToCheckout` made to the checkout, except in a roadmap that no longer has the
 * run's plans (`isArchived`). Resolves to the reason if it cannot yet.
 */
export async function revertProgressInCheckout(
  ctx: RunContext,
  undoCommit: string,
  { isArchived }: { isArchived: boolean },
): Promise<string | undefined> {
  const missing = !isArchived && (await findMissingRoadmap(ctx, undoCommit));
  if (missing)
    return `The planning files do not show that yet, as your checkout is missing ${missing}. Put that back, and undo again.`;
  const listUndoEdits = (): Promise<FileEdit[]> =>
    listUncommittedProgressEdits(ctx, undoCommit, { isUndo: true, isArchived });
  const messages = await revertOverlayInCheckout(
    getWorkspace(ctx),
    getOriginDirectory(ctx.run.origin),
    { ...classifyOtherBranchReports(ctx), isArchived },
    listUndoEdits,
  );
  messages.push(...(await reapplyOtherBranchProgress(ctx, { isArchived })));
  for (const message of messages) recordNotice(ctx, message, true);
  return undefined;
}
