// Retries for operations that report a failure in their result, as git does.
import pRetry, { type Options } from 'p-retry';

export type RetryPolicy = Pick<Options, 'factor' | 'minTimeout' | 'maxTimeout' | 'signal'> & { retries: number };

class TransientResultError extends Error {}

/**
 * Repeats `operation` with exponential backoff while `isTransient` is true of its result, and resolves to the last
 * result. A rejection of `operation` is not retried.
 */
export function retryWhile<T>(
  operation: () => Promise<T>,
  isTransient: (result: T) => boolean,
  policy: RetryPolicy,
): Promise<T> {
  const runAttempt = async (attemptNumber: number): Promise<T> => {
    const result = await operation();
    if (attemptNumber <= policy.retries && isTransient(result)) throw new TransientResultError();
    return result;
  };
  return pRetry(runAttempt, { ...policy, shouldRetry: ({ error }) => error instanceof TransientResultError });
}
