import PQueue from 'p-queue';

/** Runs one task at a time for each key, in order of arrival. */
export class KeyedMutex {
  private readonly queues = new Map<string, PQueue>();

  /** `signal` removes a waiting `task` from the queue. A running `task` holds the lock until it settles. */
  async run<T>(key: string, task: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    // Given `signal` itself, p-queue would start the next task while an aborted one is still running.
    const waitController = new AbortController();
    const abortWait = (): void => waitController.abort(signal?.reason);
    signal?.addEventListener('abort', abortWait, { once: true });
    const startTask = (): Promise<T> => {
      signal?.removeEventListener('abort', abortWait);
      return task();
    };
    return this.getQueue(key).add(startTask, { signal: waitController.signal });
  }

  private getQueue(key: string): PQueue {
    let queue = this.queues.get(key);
    if (!queue) {
      queue = new PQueue({ concurrency: 1 });
      queue.addEventListener('idle', () => this.queues.delete(key), { once: true });
      this.queues.set(key, queue);
    }
    return queue;
  }
}
