/** Serializes `task`, which must not reject. All calls made before its next execution starts share that execution. */
export function coalesceCalls(task: () => Promise<void>): () => Promise<void> {
  let latest = Promise.resolve();
  let isQueued = false;
  return () => {
    if (isQueued) return latest;
    isQueued = true;
    latest = latest.then(() => {
      isQueued = false;
      return task();
    });
    return latest;
  };
}
