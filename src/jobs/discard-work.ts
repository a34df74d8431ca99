import { loadFingerprints } from '../planning/overlay/fingerprints';
import { recordNotice, type RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import { dropWork } from './unaccepted-work';

/** Discards the current work: saves it under a ref, and resets the worktree to the last accepted commit. */
export async function discardWorkWithBackup(ctx: RunWriter, description: string): Promise<void> {
  await dropWork(ctx, loadFingerprints(getWorkspace(ctx), ctx.run.iterations.at(-1)?.job));
  ctx.record({ type: 'set-aside' });
  recordNotice(ctx, `${description} is backed up under refs/ralph-worktrees/${ctx.run.id}/.`);
}
