// The files of a merge at a conflict gate, as the user has saved them.
import path from 'node:path';
import { hasConflictMarkers } from '../../checks/conflict-markers';
import type { Client } from '../../client/client';
import { readStatus, type Status } from '../../git/status';
import type { Run } from '../../runs/model/model';
import type { Question } from '../../runs/model/questions';
import { readText, tryLstat } from '../../util/files';
import type { GateDetails } from '../../webview/protocol/views';
import { listWorkEntries, writeEntriesTree } from '../../worktrees/snapshot';
import { getRunWorkspace } from '../workspace/manual-changes';
import { getRunFilesDirectory, resolveFileInside } from './documents';
import { Memo } from '../state/memo';

/** How long a panel reuses the result of `git status`, since it refreshes twice a second. */
const STATUS_TTL_MS = 2000;

export function listConflictFiles(run: Run, gate: Question): GateDetails['conflicts'] {
  const files = gate.kind === 'conflict' ? (gate.files ?? run.pendingMerge?.conflicts ?? []) : [];
  return files.map((file) => {
    const fullPath = resolveFileInside(getRunFilesDirectory(run), file);
    const hasMarkers = fullPath !== null && hasConflictMarkers(readText(fullPath) ?? '');
    return { path: file, exists: fullPath !== null, hasMarkers };
  });
}

/** The range that `gate` shows. A conflict gate's range ends at the worktree's files, which an approval takes. */
export async function findGateDiff(
  client: Client,
  run: Run,
  gate: Question,
  memo = new Memo(),
): Promise<Question['diff']> {
  if (gate.kind !== 'conflict' || !gate.diff || !run.hasWorktree) return gate.diff;
  const period = `${gate.number} ${Math.floor(Date.now() / STATUS_TTL_MS)}`;
  const status = await memo.get<Status | null>('status', period, () => readStatus(run.worktree).catch(() => null));
  // A worktree that is on a branch does not contain the merge.
  if (!status || status.branch) return gate.diff;
  const workspace = getRunWorkspace(client, run);
  const entries = listWorkEntries(workspace, status);
  const times = entries.map((entry) => tryLstat(path.join(run.worktree, entry.path))?.mtimeMs);
  const tree = await memo.get('tree', JSON.stringify([status.head, entries, times]), () =>
    writeEntriesTree(workspace, { head: status.head, entries }).catch(() => null),
  );
  return tree ? { ...gate.diff, to: tree } : gate.diff;
}
