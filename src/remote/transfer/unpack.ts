// Recreates a restored run's branch and worktree, as the previous machine left them.
import fs from 'node:fs';
import path from 'node:path';
import { runGit } from '../../git/git';
import { saveCommitRef } from '../../git/objects';
import { isAncestor, resolveRevision } from '../../git/repository';
import { buildHookOptions } from '../../jobs/commit';
import { copyOverlay } from '../../planning/overlay/copy-overlay';
import { excludeGenerated } from '../../planning/overlay/local-files';
import type { RunContext, RunReader, RunWriter } from '../../run-context/context';
import { getRunCommonDir, getRunPosition, getWorkspace } from '../../run-context/locations';
import { getOriginDirectory, getProjectDirectory } from '../../runs/model/paths';
import { writeRalphFiles } from '../../workflows/worktree/ralph-files';
import { removeRunWorktree } from '../../workflows/worktree/worktree-removal';
import { addWorktree } from '../../worktrees/add-remove';
import { requireNotCheckedOut } from '../../worktrees/branches';
import { putFile } from '../../worktrees/files';
import { isCheckoutOf } from '../../worktrees/links';
import { moveWorktreeTo } from '../../worktrees/move';
import { isPlanning } from '../../worktrees/overlay-paths';
import { replacePlanningLinks } from '../../worktrees/planning-link';
import type { RunSnapshot } from './manifest';
import { getPackedDirectory } from './pack';
import { readStateFiles, type StateCommit } from './state-ref';

export const isOnDisk = (ctx: RunReader): boolean => isCheckoutOf(getRunCommonDir(ctx), ctx.run.worktree);

/** Returns null if the work belongs to an earlier commit: the machine died after the journal had advanced. */
function findSnapshotWork({ run }: RunReader, { manifest }: StateCommit): RunSnapshot['work'] {
  const work = manifest.runs[run.id]?.work;
  return work?.from === getRunPosition(run).commit ? work : null;
}

/** Whether the journal has an agent's work to judge that `stateCommit` does not contain. */
export function isWorkLost(ctx: RunReader, stateCommit: StateCommit): boolean {
  return ctx.run.toJudge !== null && findSnapshotWork(ctx, stateCommit)?.toJudge !== ctx.run.toJudge;
}

/** Resolves to the ref that keeps any commits which were made on the branch here meanwhile. */
export async function unpackBranch(ctx: RunContext): Promise<string | null> {
  const { id, origin, branch, head, worktree } = ctx.run;
  const tip = await resolveRevision(origin.checkout, `refs/heads/${branch}`);
  if (!head || tip === head) return null;
  const isFastForward = !tip || (await isAncestor(origin.checkout, tip, head));
  const backupRef = isFastForward ? null : await saveCommitRef(origin.checkout, id, 'left-behind', tip);
  if (isOnDisk(ctx)) {
    await moveWorktreeTo(getWorkspace(ctx), { commit: head, branch }, { discard: true });
  } else {
    // A worktree that was deleted manually still has its branch checked out.
    if (!fs.existsSync(worktree)) await removeRunWorktree(ctx);
    await requireNotCheckedOut(origin.checkout, branch);
    await runGit(origin.checkout, ['update-ref', `refs/heads/${branch}`, head]);
  }
  return backupRef;
}

/** Set-up is left to whoever next works there. */
export async function unpackWorktree(ctx: RunWriter, stateCommit: StateCommit): Promise<void> {
  const { run } = ctx;
  const { checkout, subfolder } = run.origin;
  const workspace = getWorkspace(ctx);
  const isNew = !isOnDisk(ctx);
  if (isNew) {
    await addWorktree(getRunCommonDir(ctx), run, run.head, buildHookOptions(ctx));
    fs.mkdirSync(getProjectDirectory(run), { recursive: true });
    await replacePlanningLinks(workspace);
    copyOverlay(workspace, getOriginDirectory(run.origin));
  }
  const position = getRunPosition(run);
  const commit = findSnapshotWork(ctx, stateCommit)?.commit ?? position.commit;
  await moveWorktreeTo(workspace, { ...position, commit }, { discard: true });
  if (commit !== position.commit) await runGit(run.worktree, ['reset', '--quiet', '--mixed', position.commit]);

  const [storage, planning] = [
    `${getPackedDirectory(run.id, 'storage')}/`,
    `${getPackedDirectory(run.id, 'planning')}/`,
  ];
  const isOverlay = (name: string): boolean => name.startsWith(planning) && isPlanning(name.slice(planning.length));
  for (const [name, content] of await readStateFiles(
    checkout,
    stateCommit,
    (fileName) => fileName.startsWith(storage) || isOverlay(fileName),
  )) {
    const [from, to] = isOverlay(name) ? [planning, getProjectDirectory(run)] : [storage, workspace.storage];
    putFile(path.join(to, name.slice(from.length)), content);
  }
  if (!isNew || !run.plan) return;
  excludeGenerated(getRunCommonDir(ctx), checkout, subfolder);
  writeRalphFiles(ctx);
}
