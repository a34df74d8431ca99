// A readers-writer lock over all checks of this process. Checks of different worktrees run concurrently, and may need
// the same port or database, so a failure is rerun exclusively.

const sharedRuns = new Set<Promise<unknown>>();
/** Settles once every queued exclusive check has run. */
let lastExclusiveRun: Promise<unknown> = Promise.resolve();

/** Resolves once `promises` have settled, or rejects when `signal` aborts. */
export function waitForSettled(promises: Promise<unknown>[], signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const onAbort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', onAbort);
    void Promise.allSettled(promises).then(() => {
      signal.removeEventListener('abort', onAbort);
      resolve();
    });
  });
}

export function runConcurrently<T>(run: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const sharedRun = waitForSettled([lastExclusiveRun], signal).then(run);
  sharedRuns.add(sharedRun);
  return sharedRun.finally(() => sharedRuns.delete(sharedRun));
}

export function runExclusively<T>(run: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const earlierRuns = [lastExclusiveRun, ...sharedRuns];
  const exclusiveRun = waitForSettled(earlierRuns, signal).then(run);
  lastExclusiveRun = Promise.allSettled([...earlierRuns, exclusiveRun]).then(() => undefined);
  return exclusiveRun;
}
