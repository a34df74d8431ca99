import { readRemoteSettings } from '../../git/repository';
import { openGitHub, type Tracker } from '../../github/client';
import { selectRemotes } from '../../github/remotes';
import { getErrorMessage } from '../../util/errors';

type Connection = ({ tracker: Tracker } | { tracker: null; reason: string }) & { remote: string | null };

/** A run, or only the checkout and branch that one would start from. */
export interface GitHubTarget {
  origin: { checkout: string; branch: string | null };
  pullRequest?: { url: string } | null;
  issue?: { url: string } | null;
}

// A tracker caches the ETags that make polling free, so each is kept for the life of the runner.
const trackers = new Map<string, Tracker>();

export async function connectTracker({ origin, pullRequest, issue }: GitHubTarget): Promise<Connection> {
  const remotes = selectRemotes(await readRemoteSettings(origin.checkout), origin.branch, (pullRequest ?? issue)?.url);
  const key = JSON.stringify([origin.checkout, remotes]);
  try {
    const tracker = trackers.get(key) ?? openGitHub({ cwd: origin.checkout, ...remotes });
    trackers.set(key, tracker);
    return { tracker, remote: remotes.pushRemote };
  } catch (error) {
    return { tracker: null, reason: getErrorMessage(error), remote: remotes.pushRemote };
  }
}
