// The Review panel's criteria, changed files and change requests.
import { listChangedFiles } from '../../git/objects';
import { listRequestThreads } from '../../runs/model/change-requests';
import type { Run } from '../../runs/model/model';
import { formatRunLabel, getWorkRange } from '../../runs/model/queries';
import { type Finder, flattenRunTree } from '../../runs/model/tree';
import { formatFileSize, readReviewFiles, RISK_LABELS } from '../../runs/report/changed-files';
import { CRITERION_LABELS } from '../../runs/report/criteria';
import type { ReviewReport } from '../../runs/report/review-report';
import type { ReviewView } from '../../webview/protocol/review';
import { toProjectPath } from '../../worktrees/workspace';
import type { Memo } from '../state/memo';
import { listRepairAttempts } from '../state/review-annotations';
import type { ReviewStore } from '../state/review-store';

export function buildCriterionViews(root: Run, { criteria }: ReviewReport): ReviewView['criteria'] {
  return criteria.map(({ text, status, evidence, owner }) => ({
    text,
    status,
    evidence,
    statusLabel: CRITERION_LABELS[status],
    ownerLabel: owner.id === root.id ? '' : formatRunLabel(owner),
  }));
}

async function readFiles(run: Run, findRun: Finder<Run>): Promise<Omit<ReviewView['files'][number], 'isViewed'>[]> {
  const files = await readReviewFiles(run, findRun);
  const { from, to } = getWorkRange(run);
  const changes = files.length ? await listChangedFiles(run.origin.checkout, from, to) : [];
  const blobs = new Map(changes.map(({ path, after }) => [toProjectPath(run.origin, path), after]));
  return files.map((file) => ({
    path: file.path,
    risk: file.risk,
    riskLabel: RISK_LABELS[file.risk],
    size: formatFileSize(file),
    blob: blobs.get(file.path) ?? '',
  }));
}

export async function loadFileViews(
  run: Run,
  findRun: Finder<Run>,
  { memo, store }: { memo: Memo; store: ReviewStore },
): Promise<ReviewView['files']> {
  const version = flattenRunTree(run, findRun).map(({ updatedAt }) => updatedAt);
  const files = await memo.get('files', version.join(), () => readFiles(run, findRun));
  const viewedFiles = store.getViewedFiles(run);
  return files.map((file) => ({ ...file, isViewed: viewedFiles.get(file.path) === file.blob }));
}

export function buildChangeRequestViews({ changeRequests }: ReviewReport): ReviewView['changeRequests'] {
  return changeRequests.map(({ owner, request }) => ({
    runId: owner.id,
    outcome: request.result?.outcome ?? null,
    repairIteration: (request.result?.repair && listRepairAttempts(owner, request).at(-1)?.number) ?? null,
    threads: listRequestThreads(request).map(({ location, body, reply }) => ({ location, body, reply })),
  }));
}
