// The runs that wait for a group's branch. The one that gets the branch's lock leads a batch of all the others.
import { listRunWithDescendants, type RunContext, type RunReader, type Services } from '../../run-context/context';
import { listAcceptedIterations } from '../../runs/model/queries';
import { type BatchMember, mergeBatch } from './batch';
import type { Destination } from './candidate';
import { isUnconditionalPass } from './merge-validation';

const waitingMembers = new WeakMap<Services, Set<BatchMember>>();

/**
 * A failure is excused by comparison with the one commit before it, which a batch does not validate. So a run that is
 * expected to need that, or that resumes an earlier merge, is merged alone.
 */
export function isBatchable(ctx: RunReader, { mayStayRed = [] }: Destination): boolean {
  if (!ctx.run.parent || ctx.run.pendingMerge || mayStayRed.length) return false;
  return listRunWithDescendants(ctx)
    .flatMap((run) => listAcceptedIterations(run).at(-1)?.judgement?.checks ?? [])
    .every((check) => check.role !== 'validation' || isUnconditionalPass(check));
}

/**
 * Waits until a batch has merged the run, or until its own turn. If its merge then conflicts or fails, `mergeAlone`
 * runs in the same turn. Resolves to whether the run is merged.
 */
export async function joinBatch(
  ctx: RunContext,
  destination: Destination,
  onMerged: BatchMember['onMerged'],
  mergeAlone: (options: { reusesFailures: boolean }) => Promise<boolean>,
): Promise<boolean> {
  const waiting = waitingMembers.get(ctx.services) ?? new Set();
  const waitController = new AbortController();
  const member: BatchMember = {
    ctx,
    signal: ctx.signal,
    destination,
    onMerged: (commit) => (waiting.delete(member), waitController.abort(), onMerged(commit)),
  };
  waitingMembers.set(ctx.services, waiting.add(member));
  const text = `Queued for the merge into ${destination.branch}.`;
  ctx.recordActivity({ kind: 'notice', text, at: new Date().toISOString() });
  const takeTurn = async (): Promise<boolean> => {
    waiting.delete(member);
    const listFollowers = (): Iterable<BatchMember> =>
      waiting.values().filter((other) => other.destination.branch === destination.branch);
    const outcome = await mergeBatch(member, listFollowers);
    if (outcome === 'merged' || outcome === 'target-moved') return outcome === 'merged';
    return mergeAlone({ reusesFailures: outcome === 'failed' });
  };
  try {
    const signal = AbortSignal.any([ctx.signal, waitController.signal]);
    return await ctx.services.runExclusive(`branch ${destination.branch}`, takeTurn, signal);
  } catch (error) {
    waiting.delete(member);
    await member.attempt?.catch(() => undefined);
    if (ctx.run.integrated) return true;
    // A follower whose `onMerged` has failed tries again, and finds its merge by ancestry.
    if (error === waitController.signal.reason) return false;
    throw error;
  }
}
