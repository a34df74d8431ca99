import fs from 'node:fs';

/**
 * Calls `onChange` soon after anything in the directories changes. File events can be lost, so it also calls it every
 * `pollMs`. `listDirectories` is called again each time, since directories are created and deleted. Returns a function
 * that stops watching.
 */
export function watchDirectories(listDirectories: () => string[], pollMs: number, onChange: () => void): () => void {
  const watchers = new Map<string, fs.FSWatcher>();
  let pending: NodeJS.Immediate | undefined;

  const closeWatcher = (directory: string): void => {
    watchers.get(directory)?.close();
    watchers.delete(directory);
  };
  const syncWatchers = (): void => {
    const currentDirectories = new Set(listDirectories());
    for (const directory of watchers.keys()) if (!currentDirectories.has(directory)) closeWatcher(directory);
    for (const directory of currentDirectories) {
      if (watchers.has(directory)) continue;
      try {
        watchers.set(
          directory,
          fs.watch(directory, scheduleUpdate).on('error', () => closeWatcher(directory)),
        );
      } catch {
        // The directory does not exist yet, or the system is out of watches: polling covers both.
      }
    }
  };
  function scheduleUpdate(): void {
    pending ??= setImmediate(() => {
      pending = undefined;
      syncWatchers();
      onChange();
    });
  }

  const poll = setInterval(scheduleUpdate, pollMs);
  scheduleUpdate();
  return () => {
    clearInterval(poll);
    clearImmediate(pending);
    [...watchers.keys()].forEach(closeWatcher);
  };
}

/** Calls `probe` whenever the directories change, and resolves with its first result other than undefined. */
export function watchUntil<T>(listDirectories: () => string[], pollMs: number, probe: () => T | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = watchDirectories(listDirectories, pollMs, () => {
      try {
        const result = probe();
        if (result === undefined) return;
        resolve(result);
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
      }
      stop();
    });
  });
}
