// Restores runs from a state commit, in a job or on the local host, once no other machine will write their state.
import { runGit } from '../../git/git';
import { saveCommitRef } from '../../git/objects';
import {
  listRunWithDescendants,
  recordNotice,
  REMOTE_CODE,
  type RunContext,
  type RunReader,
} from '../../run-context/context';
import type { Outcome } from '../../run-context/halt';
import { getRunCommonDir } from '../../run-context/locations';
import type { Run } from '../../runs/model/model';
import { isActive } from '../../runs/model/queries';
import { relocateCheckout } from '../../workflows/worktree/relocate-worktree';
import { isCheckoutOf } from '../../worktrees/links';
import type { StateCommit } from './state-ref';
import { isOnDisk, isWorkLost, unpackBranch, unpackWorktree } from './unpack';

export async function restoreRun(
  ctx: RunContext,
  stateCommit: StateCommit,
  destination: { isHome: boolean; job?: string },
): Promise<void> {
  const backupRef = await unpackBranch(ctx);
  if (stateCommit.manifest.runs[ctx.run.id]?.hasWorktree) await unpackWorktree(ctx, stateCommit);
  ctx.record({ type: 'arrived', ...destination, hasWorktree: isOnDisk(ctx), workIsLost: isWorkLost(ctx, stateCommit) });
  if (backupRef)
    recordNotice(
      ctx,
      `${ctx.run.branch} got commits here while the run was remote. They are kept as ${backupRef}.`,
      true,
    );
}

/** Whether the run was executing on another machine, or about to. */
export function wasInProgress({ run }: RunReader): boolean {
  return isActive(run) || run.code === REMOTE_CODE;
}

const getMemberOutcome = ({ state }: Run, { reason }: Outcome): Outcome =>
  state === 'queued' ? { state, reason: '' } : { state: 'interrupted', reason };

/**
 * Makes the run local again. A run that was in progress gets `interruptedOutcome`. `stateCommit` is null if no job has
 * claimed the run. The root is last, so that after a crash all of this is repeated.
 */
export async function restoreToLocalHost(
  ctx: RunContext,
  stateCommit: StateCommit | null,
  interruptedOutcome: Outcome,
): Promise<void> {
  const { run, services } = ctx;
  const ids = new Set([
    ...listRunWithDescendants(ctx).map(({ id }) => id),
    ...Object.keys(stateCommit?.manifest.runs ?? {}),
  ]);
  const members = [...ids].reverse().map((id) => services.getContext(id));
  if (!isCheckoutOf(getRunCommonDir(ctx), run.origin.checkout))
    for (const member of members) await relocateCheckout(member);
  const { checkout } = ctx.run.origin;
  if (stateCommit) {
    await saveCommitRef(checkout, run.id, 'actions', stateCommit.commit);
    const input = Object.entries(stateCommit.manifest.saved).map(([ref, commit]) => `update ${ref} ${commit}\n`);
    await runGit(checkout, ['update-ref', '--stdin'], { input: input.join('') });
  }
  for (const member of members) {
    const outcome = member.run.id === run.id ? interruptedOutcome : getMemberOutcome(member.run, interruptedOutcome);
    if (wasInProgress(member) || member.run.state === 'interrupted') member.record({ type: 'state', ...outcome });
    if (stateCommit) await restoreRun(member, stateCommit, { isHome: true });
    else member.record({ type: 'arrived', isHome: true, hasWorktree: isOnDisk(member), workIsLost: false });
  }
}
