// Prints a run's log as it grows, until the run halts.
import type { Client } from '../client/client';
import { layout } from '../runs/journal/layout';
import { readLog } from '../runs/journal/log';
import { watchUntil } from '../runs/journal/watch';
import type { RunSummary } from '../runs/model/model';
import { formatRunLabel, isActive, isFinished } from '../runs/model/queries';
import { findRootRun, flattenRunTree } from '../runs/model/tree';
import { RalphError } from '../util/errors';
import { EXIT, type Output } from './output';

const POLL_INTERVAL_MS = 200;

export function getExitCode({ state, code }: RunSummary): number {
  if (state === 'waiting' || code === 'unverified' || code === 'strayed') return EXIT.waiting;
  if (state === 'paused' || state === 'stopped') return EXIT.paused;
  return isFinished({ state }) && code === null ? EXIT.done : EXIT.failed;
}

/** Prints the log lines of the given runs that it has not printed yet, in chronological order. */
export class LogPrinter {
  private readonly offsets = new Map<string, number>();

  constructor(
    private readonly client: Client,
    private readonly output: Output,
    private readonly filter: { since: string; details: boolean },
  ) {}

  print(runs: RunSummary[]): void {
    const width = Math.max(...runs.map((run) => formatRunLabel(run).length));
    const lines = runs.flatMap((run) => {
      const chunk = readLog(this.client.stateDirectory, run.id, this.offsets.get(run.id) ?? 0);
      this.offsets.set(run.id, chunk.offset);
      return chunk.lines.map((line) => ({ ...line, label: formatRunLabel(run).padEnd(width) }));
    });
    const visibleLines = lines.filter(({ at, detail }) => at >= this.filter.since && (this.filter.details || !detail));
    visibleLines.sort((a, b) => (a.at < b.at ? -1 : a.at > b.at ? 1 : 0));
    for (const { at, label, text } of visibleLines)
      this.output.printProgress(`${new Date(at).toTimeString().slice(0, 8)} ${label}  ${text}`);
  }
}

/**
 * Resolves to the run once it has halted. If a child run finishes, waits until its root halts, so that the run tree is
 * idle for the next command.
 */
export async function followRun(
  client: Client,
  output: Output,
  id: string,
  { since = '', details = output.host.stdout.isTTY, stopOnInterrupt = false },
): Promise<RunSummary> {
  const printer = new LogPrinter(client, output, { since, details });
  let rootId = id;
  const stopRun = (): void => {
    output.printProgress('Stopping…');
    client.send({ type: 'stop', run: rootId }).catch((error: unknown) => output.reportError(error));
  };
  const findHaltedRun = (): RunSummary | undefined => {
    const run = client.findSummary(id);
    const root = run && findRootRun(run, client.findSummary);
    if (!run || !root)
      throw new RalphError(
        'run-gone',
        `The run ${id} is missing: its worktree could not be created, or its journal was deleted.`,
      );
    rootId = root.id;
    printer.print(flattenRunTree(root, client.findSummary));
    const needsUser = !isActive(run) && !isFinished(run) && run.state !== 'queued';
    if ((isActive(root) || root.remoteSession) && !needsUser) return undefined;
    const latestRun = client.findSummary(id) ?? run;
    return latestRun.state === 'queued' ? root : latestRun;
  };
  if (stopOnInterrupt) process.once('SIGINT', stopRun);
  try {
    return await watchUntil(
      () => [layout.getRunDirectory(client.stateDirectory, rootId)],
      POLL_INTERVAL_MS,
      findHaltedRun,
    );
  } finally {
    process.off('SIGINT', stopRun);
  }
}
