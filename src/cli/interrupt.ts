/** Runs `task` with an abort signal that any of `processSignals` aborts, instead of ending the process. */
export async function runUntilInterrupted<T>(
  task: (signal: AbortSignal) => Promise<T>,
  processSignals: NodeJS.Signals[] = ['SIGINT'],
): Promise<T> {
  const controller = new AbortController();
  const abortTask = (): void => controller.abort();
  for (const name of processSignals) process.once(name, abortTask);
  try {
    return await task(controller.signal);
  } finally {
    for (const name of processSignals) process.off(name, abortTask);
  }
}
