// Finds GitHub issues to start PRP lifecycles from.
import { setTimeout as sleep } from 'node:timers/promises';
import { loadConfig } from '../config/load';
import type { Config } from '../config/schema';
import { readRemoteSettings } from '../git/repository';
import { openGitHub, Tracker } from '../github/client';
import { selectRemotes } from '../github/remotes';
import type { Issue } from '../github/schemas';
import { getErrorCode, getErrorMessage, RalphError } from '../util/errors';
import type { Client } from './client';

/** Polling an unchanged list does not count against GitHub's rate limit. */
const POLL_MS = 15_000;

export function requirePrp(config: Config): void {
  if (!config.prp.enabled)
    throw new RalphError('prp-disabled', 'PRP lifecycles are off. Set prp.enabled: true in ralph-worktrees.yaml.');
}

export async function openProjectTracker(projectRoot: string, signal?: AbortSignal): Promise<Tracker> {
  return openGitHub({ cwd: projectRoot, ...selectRemotes(await readRemoteSettings(projectRoot), null), signal });
}

export async function listOpenIssues(projectRoot: string): Promise<Issue[]> {
  requirePrp(loadConfig(projectRoot));
  return (await openProjectTracker(projectRoot)).listOpenIssues();
}

interface WatchOptions {
  signal: AbortSignal;
  onStarted: (runId: string) => void;
  onMessage: (text: string) => void;
}

/** Starts a lifecycle, once, for each open issue that someone with write access has labelled. Resolves when aborted. */
export async function watchIssues(client: Client, { signal, onStarted, onMessage }: WatchOptions): Promise<void> {
  const config = loadConfig(client.projectRoot);
  requirePrp(config);
  const { label } = config.prp;
  const tracker = await openProjectTracker(client.projectRoot, signal);
  const reportedMessages = new Set<string>();
  const reportOnce = (text: string): void => {
    if (!reportedMessages.has(text)) onMessage(text);
    reportedMessages.add(text);
  };

  const startIfEligible = async ({ number }: Issue): Promise<void> => {
    if (client.list().some((run) => run.issue?.number === number)) return;
    const labeller = await tracker.findLabelAuthor(number, label);
    if (!labeller || !(await tracker.canWrite(labeller))) {
      return reportOnce(`Issue #${number} is ignored: its label was not applied by someone with write access.`);
    }
    const [runId] = (await client.send({ type: 'prp', project: client.project, subject: number, once: true })).runs;
    if (runId) onStarted(runId);
  };

  for (let isFirstPoll = true; !signal.aborted; isFirstPoll = false) {
    const issues = await tracker.listOpenIssues(label).catch((error: unknown) => {
      if (isFirstPoll && getErrorCode(error) === 'tracker-refused') throw error;
      if (!signal.aborted) reportOnce(getErrorMessage(error));
      return [];
    });
    for (const issue of issues) {
      if (!signal.aborted)
        await startIfEligible(issue).catch((error: unknown) =>
          reportOnce(`Issue #${issue.number}: ${getErrorMessage(error)}`),
        );
    }
    await sleep(POLL_MS, undefined, { signal }).catch(() => undefined);
  }
}
