// Merges the members of a group that are ready together with one validation. Each gets its own merge commit, built on
// the one before, and the target moves once, to the last. A batch that fails is bisected.
import { resolveBranchTip } from '../../git/repository';
import type { RunWriter } from '../../run-context/context';
import { getRunCommonDir, getWorkspace } from '../../run-context/locations';
import type { PendingMerge } from '../../runs/model/events';
import { advanceGroupBranch } from '../../worktrees/branches';
import { buildCandidate, type Destination } from './candidate';
import { validateBatchTip } from './merge-validation';
import { listMigrationErrors } from './migrations';
import { createFinalCommit } from './strategy';

/** A run that waits to be merged into its group's branch. */
export interface BatchMember {
  ctx: RunWriter;
  /** The signal of the execution that queued the run. `ctx.signal` changes once that has ended. */
  signal: AbortSignal;
  destination: Destination;
  onMerged: (commit: string) => Promise<void>;
  /** The latest attempt that includes the run. It appends to the run's journal until it settles. */
  attempt?: Promise<unknown>;
}

interface BatchEntry {
  member: BatchMember;
  merge: PendingMerge;
}

/** Resolves to null if the merge needs a repair. */
async function buildEntry(member: BatchMember, previous?: BatchEntry): Promise<BatchEntry | null> {
  const { ctx, destination } = member;
  const [onto, source] = await Promise.all([
    previous?.merge.commit ?? resolveBranchTip(ctx.run.worktree, destination.branch),
    resolveBranchTip(ctx.run.worktree, ctx.run.branch),
  ]);
  const candidate = await buildCandidate(ctx, destination, onto, source);
  const merge = { target: destination.branch, onto, source, ...candidate, fault: null, checks: [], baseline: [] };
  if (merge.conflicts.length || (await listMigrationErrors(getWorkspace(ctx), merge, merge.commit)).length) return null;
  return { member, merge: { ...merge, commit: await createFinalCommit(ctx, merge, destination) } };
}

/** Omits each of `followers` whose merge cannot be built: it reports the cause in its own turn. */
async function buildEntries(leader: BatchMember, listFollowers: () => Iterable<BatchMember>): Promise<BatchEntry[]> {
  const first = await buildEntry(leader);
  if (!first) return [];
  const entries = [first];
  for (const follower of listFollowers()) {
    const entry = await buildEntry(follower, entries.at(-1)).catch(() => null);
    if (entry) entries.push(entry);
  }
  return entries;
}

/** Resolves to `entries` with their results on the last commit, or to null if any member's validation fails there. */
async function validateEntries(entries: BatchEntry[]): Promise<BatchEntry[] | null> {
  const signal = AbortSignal.any(entries.map(({ member }) => member.signal));
  signal.throwIfAborted();
  for (const { member, merge } of entries)
    if (!member.ctx.run.pendingMerge) member.ctx.record({ type: 'landing', landing: merge });
  const tip = entries.at(-1)!.merge.commit;
  const validated: BatchEntry[] = [];
  for (const { member, merge } of entries) {
    // A known failure only shortens a batch, whereas that of a single merge starts a repair.
    const checks = await validateBatchTip(member.ctx, merge, tip, { signal, reusesFailures: entries.length > 1 });
    if (!checks) return null;
    validated.push({ member, merge: { ...merge, checks } });
  }
  signal.throwIfAborted();
  return validated;
}

/** Resolves to false if the target has moved since the merges were built. */
async function applyEntries(entries: BatchEntry[]): Promise<boolean> {
  const { member: leader, merge: first } = entries[0]!;
  // Recorded before the target moves, so that recovery recognises each merge by ancestry.
  for (const { member, merge } of entries) member.ctx.record({ type: 'landing', landing: merge });
  const move = { from: first.onto, to: entries.at(-1)!.merge.commit };
  if (!(await advanceGroupBranch(leader.ctx.run.worktree, getRunCommonDir(leader.ctx), first.target, move)))
    return false;
  for (const { member, merge } of entries) await member.onMerged(merge.commit);
  return true;
}

type BatchOutcome = 'merged' | 'target-moved' | 'conflict' | 'failed';

async function attemptBatch(entries: BatchEntry[]): Promise<BatchOutcome> {
  const validated = await validateEntries(entries).catch((error: unknown) => {
    // The error, such as a stop, may concern only one member, and then recurs in that member's own turn.
    if (entries.length === 1) throw error;
    return null;
  });
  if (!validated) return 'failed';
  return (await applyEntries(validated)) ? 'merged' : 'target-moved';
}

/**
 * Merges `leader`, and as many of `followers` as pass with it, and resolves to the leader's outcome. The caller must
 * hold the target's lock. No run's worktree is changed.
 */
export async function mergeBatch(
  leader: BatchMember,
  listFollowers: () => Iterable<BatchMember>,
): Promise<BatchOutcome> {
  let entries = await buildEntries(leader, listFollowers);
  if (!entries.length) return 'conflict';
  for (;;) {
    const attempt = attemptBatch(entries);
    for (const { member } of entries) member.attempt = attempt;
    const outcome = await attempt;
    if (outcome !== 'failed' || entries.length === 1) return outcome;
    entries = entries.slice(0, Math.ceil(entries.length / 2));
  }
}
