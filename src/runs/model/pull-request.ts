// A pull request in the journal: its status at the last poll, and its repair rounds.
import * as z from 'zod';
import { pluralize } from '../../util/format';

export const pullStatusSchema = z.object({
  state: z.enum(['open', 'merged', 'closed']),
  head: z.string(),
  base: z.string(),
  conflicts: z.boolean(),
  checks: z.array(
    z.object({
      name: z.string(),
      state: z.enum(['passed', 'failed', 'red-at-base', 'pending', 'skipped']),
      url: z.string(),
    }),
  ),
  threads: z.array(
    z.object({
      /** Identifies the thread's latest request, so that a further comment gets a new key. */
      key: z.string(),
      /** `ignored`: nobody with write access has commented in the thread. */
      state: z.enum(['open', 'answered', 'resolved', 'ignored']),
      author: z.string(),
      place: z.string(),
      excerpt: z.string(),
      url: z.string(),
    }),
  ),
});

export const roundSchema = z.object({
  /** The failures, threads or conflict that the round addresses. No key gets a second round. */
  keys: z.array(z.string()),
  title: z.string(),
  /** `problem` is the text for the prompt. `requests` is the part of it that reviewers asked for. */
  problem: z.string(),
  requests: z.string(),
  /** The threads to answer. A null `root` is a review. */
  replies: z.array(z.object({ key: z.string(), root: z.number().nullable(), url: z.string() })),
  /** The base to merge in, if that is the round's purpose. */
  base: z.object({ branch: z.string(), commit: z.string() }).nullable(),
});

export type PullStatus = z.infer<typeof pullStatusSchema>;
export type RoundSpec = z.infer<typeof roundSchema>;
/** `dropped`: someone rewrote the branch before the round's work was pushed, so its keys are due again. */
export type Round = RoundSpec & { number: number; state: 'open' | 'ended' | 'dropped' };

export function findOpenRound({ rounds }: { rounds: Round[] }): Round | undefined {
  return rounds.find(({ state }) => state === 'open');
}

export function closeRound(rounds: Round[], state: Round['state']): Round[] {
  return rounds.map((round) => (round.state === 'open' ? { ...round, state } : round));
}

interface PullRequestFields {
  state: string;
  parent: string | null;
  pullRequest: object | null;
  pullStatus: PullStatus | null;
}

/** Whether the run has a pull request that was not closed unmerged. */
export function hasPullRequest({ pullRequest, pullStatus }: PullRequestFields): boolean {
  return pullRequest !== null && pullStatus?.state !== 'closed';
}

/** Whether the runner keeps running to poll the run's pull request. */
export function isFollowed(run: PullRequestFields): boolean {
  const hasEnded = ['merged', 'stopped', 'discarded'].includes(run.state);
  return hasPullRequest(run) && !run.parent && !hasEnded;
}

/** Returns text such as `1 check failed, 2 open threads`, or the state if there is nothing to report. */
export function describePullStatus({ state, conflicts, base, checks, threads }: PullStatus): string {
  if (state !== 'open') return state;
  const formatCount = (items: { state: string }[], expectedState: string, noun: string, suffix = ''): string[] => {
    const count = items.filter((item) => item.state === expectedState).length;
    return count ? [`${pluralize(count, noun)}${suffix}`] : [];
  };
  const facts = [
    ...(conflicts ? [`conflicts with ${base}`] : []),
    ...formatCount(checks, 'failed', 'check', ' failed'),
    ...formatCount(checks, 'red-at-base', 'check', ` failing on ${base} too`),
    ...formatCount(checks, 'pending', 'check', ' pending'),
    ...formatCount(checks, 'passed', 'check', ' passed'),
    ...formatCount(threads, 'open', 'open thread'),
  ];
  return facts.join(', ') || 'open';
}
