// The connection to GitHub and to the remote, and retries during an outage.
import pRetry from 'p-retry';
import { runGitWithHooks } from '../../git/hooks';
import { readRemoteSettings, resolveRevision } from '../../git/repository';
import type { Tracker } from '../../github/client';
import { isSameRepository, listRemotes } from '../../github/remotes';
import { readRemote } from '../../github/repository';
import { buildHookOptions } from '../../jobs/commit';
import { getAskpassEnvironment } from '../../process/environment';
import { endCondition, reportCondition, type RunContext, type RunReader } from '../../run-context/context';
import { getErrorCode, RalphError } from '../../util/errors';
import { connectTracker, type GitHubTarget } from './github-client';

export interface GitHubConnection {
  tracker: Tracker;
  /** The remote that the run's branch is pushed to. */
  remote: string;
}

const MAX_BACKOFF_MS = 60_000;
const OUTAGE_PATTERN =
  /could not resolve host|(connection|operation) timed out|connection (refused|reset)|failed to connect|returned error: (429|5\d\d)|updated due to timeout/i;
const REMEDIATIONS: [RegExp, string][] = [
  [
    /could not read (username|password)|authentication failed|askpass/i,
    'git cannot ask for a login with no window open. Store one, as `gh auth setup-git` does.',
  ],
  [/added to a merge queue/i, 'Its pull request is in the merge queue. Remove it from the queue, or let it merge.'],
  [
    /cannot contain secrets/i,
    'GitHub found a secret in a commit. Revoke the secret and remove it from that commit, or allow it at the URL above.',
  ],
  [/GH006|GH013|protected branch/i, "The repository's rules protect that branch. Allow pushes to it."],
  [
    /GitHub App to create or update workflow/,
    "A job's own token may not push a change to a workflow. Run that plan here.",
  ],
];

/** Returns the `errorOutput` of a fetch or a push, followed by the first remediation that applies. */
export function appendRemediation(errorOutput: string): string {
  const remediation = REMEDIATIONS.find(([cause]) => cause.test(errorOutput))?.[1];
  return remediation ? `${errorOutput}\n${remediation}` : errorOutput;
}

export async function connectGitHub(target: GitHubTarget): Promise<GitHubConnection> {
  const connection = await connectTracker(target);
  if (!connection.tracker) throw new RalphError('no-tracker', connection.reason);
  if (!connection.remote)
    throw new RalphError('no-tracker', 'The repository has no remote. Add one with `git remote add`.');
  return { tracker: connection.tracker, remote: connection.remote };
}

/**
 * Retries `task` for as long as an outage lasts: the work is done, and only the user's Pause or Stop should end this.
 */
export function retryOnOutage<T>(ctx: RunContext, task: () => Promise<T>): Promise<T> {
  // Only the backoff is abortable. Given `ctx.signal`, p-retry would discard the result of a write that succeeds after Stop.
  const backoffController = new AbortController();
  const abortBackoff = (): void => backoffController.abort(ctx.signal.reason);
  const runAttempt = async (): Promise<T> => {
    ctx.signal.removeEventListener('abort', abortBackoff);
    const result = await task();
    endCondition(ctx, 'github-unreachable');
    return result;
  };
  return pRetry(runAttempt, {
    retries: Infinity,
    minTimeout: 2000,
    maxTimeout: MAX_BACKOFF_MS,
    signal: backoffController.signal,
    shouldRetry({ error }) {
      if (getErrorCode(error) !== 'tracker-unavailable') return false;
      reportCondition(ctx, 'github-unreachable', 'GitHub is out of reach. The pull request follows when it is back.');
      ctx.throwIfInterrupted();
      ctx.signal.addEventListener('abort', abortBackoff, { once: true });
      return true;
    },
  });
}

/** Resolves to false if git's error output matches `expected`. */
function runRemoteGitCommand(ctx: RunContext, args: string[], failure: string, expected: RegExp): Promise<boolean> {
  return retryOnOutage(ctx, async () => {
    const errorOutput = await runGitWithHooks(ctx.run.worktree, args, {
      ...buildHookOptions(ctx),
      env: getAskpassEnvironment(),
    });
    if (!errorOutput || expected.test(errorOutput)) return !errorOutput;
    throw new RalphError(
      OUTAGE_PATTERN.test(errorOutput) ? 'tracker-unavailable' : 'push',
      `${failure}: ${appendRemediation(errorOutput)}`,
    );
  });
}

/** Resolves to its tip, or to null where the remote has no such branch. */
export async function fetchBranch(ctx: RunContext, remote: string, branch: string): Promise<string | null> {
  const ref = `refs/remotes/${remote}/${branch}`;
  const args = [
    'fetch',
    '--quiet',
    '--no-tags',
    '--no-write-fetch-head',
    '--no-recurse-submodules',
    remote,
    `+refs/heads/${branch}:${ref}`,
  ];
  const fetch = (): Promise<boolean> =>
    runRemoteGitCommand(ctx, args, `${branch} could not be fetched from ${remote}`, /couldn't find remote ref/);
  return (await ctx.services.runExclusive(`fetch ${ref}`, fetch, ctx.signal))
    ? resolveRevision(ctx.run.worktree, ref)
    : null;
}

/** Never by force. Resolves to false if someone else has pushed first. */
export async function pushHead(ctx: RunContext, remote: string): Promise<boolean> {
  const { head, branch } = ctx.run;
  const args = ['push', '--quiet', remote, `${head}:refs/heads/${branch}`];
  const pushed = await runRemoteGitCommand(
    ctx,
    args,
    `${branch} could not be pushed to ${remote}`,
    /\[rejected\].*\((fetch first|non-fast-forward)\)/,
  );
  if (pushed) ctx.record({ type: 'pushed', commit: head });
  return pushed;
}

/** The remote that has the pull request's base: from a fork, another than the one pushed to. */
export async function findBaseRemote({ run }: RunReader, { tracker, remote }: GitHubConnection): Promise<string> {
  const { owner, name } = tracker.repository;
  if (isSameRepository(tracker.headRepository, tracker.repository)) return remote;
  const remotes = listRemotes(await readRemoteSettings(run.worktree));
  const base = remotes.find(({ url }) => isSameRepository(readRemote(url), tracker.repository));
  if (base) return base.name;
  throw new RalphError(
    'push',
    `No remote leads to ${owner}/${name}, so its branches cannot be fetched. Add one with \`git remote add upstream\`.`,
  );
}
