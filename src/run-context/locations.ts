// The directories, worktree and commit that a run works with.
import path from 'node:path';
import { Templates } from '../prompts/template';
import { layout } from '../runs/journal/layout';
import type { Run } from '../runs/model/model';
import type { PoolStorage } from '../worktrees/check-pool';
import type { WorkingCopy } from '../worktrees/environment';
import type { Position } from '../worktrees/snapshot';
import type { Workspace } from '../worktrees/workspace';
import type { RunReader } from './context';
import { getPlanningDirectory } from './planning-directory';

export function getRunCommonDir({ services }: RunReader): string {
  return path.dirname(services.stateDirectory);
}

export function getTrashDirectory({ services }: RunReader): string {
  return layout.getTrashDirectory(services.stateDirectory);
}

export function getPoolStorage(stateDirectory: string): PoolStorage {
  return {
    commonDir: path.dirname(stateDirectory),
    trash: layout.getTrashDirectory(stateDirectory),
  };
}

export function getWorkingCopy({ origin, worktree }: Pick<Run, 'worktree' | 'origin'>): WorkingCopy {
  return { checkout: origin.checkout, subfolder: origin.subfolder, worktree };
}

export function getWorkspace({ run, services }: RunReader): Workspace {
  const { id, worktree, origin, overlay, toolOutputs } = run;
  const storage = layout.getRunDirectory(services.stateDirectory, id);
  return { runId: id, root: worktree, subfolder: origin.subfolder, overlay, toolOutputs, storage };
}

/** What new work is judged against: the last accepted commit, or a merge under repair. */
export function getRunPosition({ head, branch, pendingMerge }: Run): Position {
  return pendingMerge?.fault ? { commit: pendingMerge.commit, branch: null } : { commit: head, branch };
}

export function loadRunTemplates(run: Pick<Run, 'origin'>): Templates {
  return new Templates(getPlanningDirectory(run.origin));
}
