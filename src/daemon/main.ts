// The runner: one detached process for each repository, alive only while there is work.
import fs from 'node:fs';
import { confirmAlive } from '../process/identity';
import { stopSupervising } from '../process/orphans';
import { LocalHost } from '../remote/hosts/local-host';
import { Halt } from '../run-context/halt';
import { Runner } from '../runner/core/runner';
import { layout } from '../runs/journal/layout';
import { acquireLock, readLock, setLockClosing } from '../runs/journal/lock';
import { watchDirectories } from '../runs/journal/watch';
import { isFollowed } from '../runs/model/pull-request';
import { INTERRUPTED } from '../runs/report/display-state';
import { TrashCollector } from '../worktrees/trash';
import { Inbox } from './inbox';
import { Listeners } from './listeners';
import { Notifier } from './notify';
import { recoverFromCrash } from './recovery';

const POLL_MS = 250;

/** The runner's process, or a fake when a test runs the runner in-process. */
type Host = Pick<NodeJS.Process, 'on' | 'off' | 'exit'>;

/** What only a runner in its own process does. */
interface ProcessHooks {
  onBusy?: (isBusy: boolean) => void;
  /** Returns a function that removes the copy. */
  createPackageCopy?: (stateDirectory: string) => () => void;
}

/**
 * Serves requests until none is open, no run is executing locally or on GitHub Actions, no issue or pull request is
 * being polled, and the trash is empty.
 */
async function serveUntilIdle(stateDirectory: string, host: Host, onBusy: ProcessHooks['onBusy']): Promise<void> {
  const runner = new Runner(stateDirectory);
  const localHost = (runner.host = new LocalHost(runner));
  await recoverFromCrash(runner);
  await new Promise<void>((resolveIdle) => {
    const poll = (): void => {
      inbox.handlePendingRequests();
      onBusy?.(runner.executingRunIds.length > 0);
      // Not while a request waits for its reply.
      if (!inbox.activeCount) trash.collect();
      const isIdle = !(
        inbox.activeCount ||
        listeners.activeCount ||
        localHost.watcherCount ||
        notifier.pendingCount ||
        runner.executingRunIds.length
      );
      setLockClosing(stateDirectory, isIdle);
      if (!isIdle || trash.pendingCount) return;
      stopWatching();
      host.off('SIGTERM', handleShutdownSignal).off('SIGINT', handleShutdownSignal);
      runner.onHalt = () => undefined;
      resolveIdle();
    };
    const watchRuns = (runIds: string[]): void => {
      runIds.forEach((id) => listeners.watchRun(id));
      localHost.syncWatchers(runIds, poll);
      poll();
    };
    const handleShutdownSignal = (): void => {
      const halt = new Halt('interrupted', INTERRUPTED);
      listeners.stop();
      localHost.stop();
      void Promise.all(runner.executingRunIds.map((id) => runner.interrupt(id, halt))).then(() => host.exit(1));
    };
    const listeners = new Listeners(runner, poll);
    const notifier = new Notifier(poll);
    const trash = new TrashCollector(layout.getTrashDirectory(stateDirectory), poll);
    const inbox = new Inbox(runner, localHost, watchRuns);
    const stopWatching = watchDirectories(() => [layout.getRequestsDirectory(stateDirectory)], POLL_MS, poll);
    runner.onHalt = (before) => {
      notifier.handleHalt(runner.getContext(before.id), before);
      watchRuns([before.id]);
    };
    host.on('SIGTERM', handleShutdownSignal).on('SIGINT', handleShutdownSignal);
    watchRuns(
      runner
        .listRuns()
        .flatMap((run) => (run.state === 'waiting' || isFollowed(run) || run.remoteSession ? run.id : [])),
    );
  });
  runner.recorder.cacheSummaries();
  stopSupervising();
}

/**
 * The runner writes to `stateDirectory` only while it holds the lock. A frontend whose request arrives just before the
 * unlock starts the next runner.
 */
export async function main(stateDirectory: string, host: Host, hooks: ProcessHooks = {}): Promise<void> {
  const { owner } = readLock(stateDirectory);
  if (owner && (await confirmAlive(owner))) return;
  const unlock = acquireLock(stateDirectory);
  if (!unlock) return;
  const removePackageCopy = hooks.createPackageCopy?.(stateDirectory);
  await serveUntilIdle(stateDirectory, host, hooks.onBusy);
  removePackageCopy?.();
  if (fs.existsSync(layout.getLocksDirectory(stateDirectory))) unlock();
}
